#include "impl/commands/ask/lock_command.hpp"

#include <fmt/format.h>
#include <cstdlib>
#include <thread>

#include "impl/commands/ask/status_command.hpp"
#include "impl/commands/job/messages.hpp"
#include "impl/lock/formats/bytes.hpp"
#include "model/support/errors.hpp"

namespace ringcheck::run {
namespace {

/// How many leases `-n` waits for the cluster's answer. That outlasts a cold start.
constexpr int leases_to_answer = 5;
/// How long `-w` waits for that answer once its time is up.
constexpr std::chrono::seconds last_answer_limit{2};
constexpr std::chrono::milliseconds reconnect_pause{100};

/// Tells a job's processes which locks it runs under, so that none waits for one of those. It has a
/// word for each: a hash of the name, the fence, and whether the lock ends with the command.
class EnclosingLocks {
 public:
  explicit EnclosingLocks(const std::string& name)
      : key_(fmt::format(" {:x}:", runtime::fingerprint(name))) {
    if (const char* const words = std::getenv(variable)) words_ = words;
  }

  /// The lock of that name may be another cluster's, or may have been released since.
  [[nodiscard]] bool has_name() const { return words_.find(key_) != std::string::npos; }
  [[nodiscard]] bool has(std::uint64_t fence, bool ends_with_command) const {
    return words_.find(word(fence, ends_with_command)) != std::string::npos;
  }
  void add(std::uint64_t fence, bool ends_with_command) const {
    require_success(::setenv(variable, (words_ + word(fence, ends_with_command)).c_str(), 1) == 0,
                    "cannot set RINGCHECK_ENCLOSING");
  }

 private:
  static constexpr const char* variable = "RINGCHECK_ENCLOSING";

  [[nodiscard]] std::string word(std::uint64_t fence, bool ends_with_command) const {
    return fmt::format("{}{}:{}", key_, fence, ends_with_command ? "command" : "job");
  }

  std::string key_;
  std::string words_;
};

/// Waits for one grant. It reports a lock as held only on a member's word, since an outage must not
/// pass for a job that is running elsewhere.
class LockWaiter {
 public:
  LockWaiter(const LockPlan& plan, const EnclosingLocks& enclosing)
      : plan_(plan),
        enclosing_(enclosing),
        tries_once_(plan.wait == Duration::zero()),
        decide_at_(plan.wait ? start_ + *plan.wait : Time::max()),
        deadline_(plan.wait ? decide_at_ + (tries_once_ ? answer_limit : last_answer_limit)
                            : Time::max()) {}

  /// Nothing if the lock is held. Throws `Unavailable`.
  std::optional<Grant> wait() {
    do {
      try {
        std::optional<Grant> grant = ask(dialer_.dial(deadline_));
        if (grant || held_) return grant;
      } catch (const runtime::Unavailable&) {
        // The member may be starting. With no limit, though, a mistyped folder would hang for ever.
        if (lease_time() >= decide_at_ || !(plan_.wait || has_connected_)) throw;
      }
      std::this_thread::sleep_for(reconnect_pause);
    } while (lease_time() < deadline_);

    runtime::MemberLink link = dialer_.dial(lease_time() + answer_limit);
    const std::string problem = ask_status(link, "text").problem;
    throw runtime::Unavailable(fmt::format(
        "{}: {}", link.place, problem.empty() ? obstacle_ : "the member cannot serve: " + problem));
  }

 private:
  std::optional<Grant> ask(runtime::MemberLink link) {
    if (!std::exchange(has_connected_, true) && tries_once_) {
      deadline_ = lease_time() + leases_to_answer * runtime::with_margin(link.lease);
    }
    if (may_be_own_ && !may_wait(link)) return std::nullopt;

    const bool has_asked_before = std::exchange(has_asked_, true);
    Grant grant{std::move(link)};
    Time asked_at{};
    const auto request = [&](const char* word, Time until) {
      grant.id = grant.link.next_request();
      asked_at = lease_time();
      grant.link.channel.send(runtime::line_of(word, grant.id, plan_.name, plan_.value));
      std::optional<runtime::Line> answer = grant.link.await(grant.id, until);
      if (!answer) grant.release();
      return answer;
    };
    std::optional<runtime::Line> answer;
    if (lease_time() < decide_at_) {
      if (plan_.verbose && !std::exchange(has_told_, true)) tell_of_holder(grant.link, false);
      answer = request("acquire", decide_at_);
    }
    if (!answer) answer = request("try", deadline_);
    if (!answer) return std::nullopt;

    if (answer->word() == "invalid") throw InputError(answer->text(2));
    if (answer->word() == "later" && ++put_off_ % dialer_.members() == 0) {
      throw runtime::Unavailable(fmt::format("{}: {}", grant.link.place, answer->text(2)));
    }
    held_ = answer->word() == "held" && (!has_asked_before || is_held_by_another(grant.link));
    if (held_ && plan_.verbose) tell_of_holder(grant.link, true);
    if (answer->word() != "granted") return std::nullopt;
    grant.fence = grant.link.take_grant(*answer, asked_at);
    if (await_fresh_promise(grant)) return grant;
    grant.release();
    return std::nullopt;
  }

  /// A grant may have been on its way when an earlier connection ended. No job runs under that, but
  /// it holds the name until its promise is over.
  bool is_held_by_another(runtime::MemberLink& link) {
    const auto holder = ask_holder(link, plan_.name).holder;
    if (!holder) return false;
    const runtime::Claimant self = runtime::this_process();
    if (holder->claimant.host != self.host || holder->claimant.process != self.process) return true;
    obstacle_ = "a grant to this command was lost with its connection, and still holds the lock";
    return false;
  }

  /// False if the lock is that of the job which this process is a part of, or may be.
  bool may_wait(runtime::MemberLink& link) {
    const runtime::NameStatus status = ask_holder(link, plan_.name);
    if (!status.holder && !status.doubt.empty()) return false;
    may_be_own_ = false;
    if (!status.holder || status.holder->kept_for > Duration{}) return true;
    const std::string fact =
        fmt::format("'{}' is held by the job that runs this command", plan_.name);
    if (enclosing_.has(status.holder->fence, true)) {
      complain(fact + ", until that job's own command exits");
    }
    if (!enclosing_.has(status.holder->fence, false)) return true;
    const std::string fault = fact + ", so it cannot become free; a job has its lock already";
    if (!plan_.wait) throw InputError(fault);
    complain(fault);
    held_ = true;
    return false;
  }

  void tell_of_holder(runtime::MemberLink& link, bool gives_up) const {
    runtime::NameStatus status;
    try {
      status = ask_holder(link, plan_.name);
    } catch (const runtime::Unavailable&) {  // NOLINT(bugprone-empty-catch): it is only a remark.
    }
    if (status.holder) complain(holder_report(plan_.name, status, StatusFormat::text));
    if (gives_up) complain(fmt::format("failed to get '{}'", plan_.name));
  }

  /// A job that started late in a lease would be ended at once. If round trips are so slow that
  /// every promise is late, the grant is given back, so that other machines can have the lock.
  bool await_fresh_promise(Grant& grant) const {
    const runtime::MemberLink& link = grant.link;
    const Time end = std::min(lease_time() + link.lease, deadline_);
    for (grant.attend(); !link.loss; grant.attend()) {
      if (link.is_fresh(lease_time())) return true;
      if (lease_time() >= end) break;
      pollfd interest = link.channel.interest();
      poll_until({&interest, 1}, std::min(end, lease_time() + grant.renewal_period()));
    }
    return false;
  }

  const LockPlan& plan_;
  const EnclosingLocks& enclosing_;
  runtime::MemberDialer dialer_{plan_.members};
  const bool tries_once_;
  const Time start_ = lease_time();
  const Time decide_at_;  ///< From then on, it only asks whether the lock is free.
  Time deadline_;
  bool may_be_own_ = enclosing_.has_name();
  bool has_connected_ = false;
  bool has_asked_ = false;
  bool has_told_ = false;
  std::string obstacle_ = "the cluster does not answer";
  std::size_t put_off_ = 0;  ///< How often a member has said to ask later.
  bool held_ = false;
};

}  // namespace

int lock_and_run(const LockPlan& plan) try {
  if (const std::string fault = runtime::fault_of_claim(plan.name, plan.value); !fault.empty()) {
    throw InputError(fault);
  }
  // Until the grant, a signal simply ends this process, and the member then withdraws the request.
  exit_on_signals_as_init();
  const Time start = lease_time();
  const EnclosingLocks enclosing{plan.name};
  std::optional<Grant> grant = LockWaiter{plan, enclosing}.wait();
  if (!grant) return static_cast<int>(plan.conflict_status);
  if (plan.verbose) {
    complain(fmt::format("getting '{}' took {:.6f} seconds; its fence is {}, and it runs {}",
                         plan.name, std::chrono::duration<double>{lease_time() - start}.count(),
                         grant->fence, plan.job.command.front()));
  }
  enclosing.add(grant->fence, plan.job.ends_with_command);
  return run_guarded(std::move(*grant), plan.job);
} catch (const runtime::Unavailable& error) {
  complain(error.what());
  return static_cast<int>(LockExit::unavailable);
}

}  // namespace ringcheck::run

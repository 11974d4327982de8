#include "impl/commands/serve/client.hpp"

#include <fmt/format.h>
#include <system_error>
#include <thread>

#include "impl/commands/job/messages.hpp"
#include "impl/commands/serve/status_report.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

/// How long a member may take over an answer that needs no other member.
constexpr std::chrono::seconds answer_limit{5};
/// How many leases `-n` waits for the cluster's answer. That outlasts a cold start.
constexpr int leases_to_answer = 5;
/// How long `-w` waits for that answer once its time is up.
constexpr std::chrono::seconds last_answer_limit{2};
constexpr std::chrono::milliseconds reconnect_pause{100};

/// No member answers, or it cannot serve.
struct Unavailable : std::runtime_error {
  Unavailable(const std::filesystem::path& state_dir, std::string_view why)
      : std::runtime_error(fmt::format("{}: {}", state_dir.string(), why)) {}
};

Channel ask_member(const std::filesystem::path& state_dir, std::string_view request) try {
  Channel channel = connect_to_member(state_dir);
  channel.send(fmt::format("{} {}", control_version, request));
  return channel;
} catch (const std::system_error& error) {
  if (error.code() == std::errc::permission_denied) {
    throw InputError(
        fmt::format("{}: this user may not ask the member there; run as its user, or start it "
                    "with --allow-group and let that group into the folder",
                    state_dir.string()));
  }
  throw Unavailable(state_dir,
                    fmt::format("no member serves from there ({}); start 'ringcheck serve' with "
                                "this --state-dir",
                                error.code().message()));
}

std::optional<ControlMessage> await_answer(Channel& channel, Time deadline) {
  std::optional<ControlMessage> answer = channel.await(deadline);
  if (answer && answer->word == "error") throw InputError(answer->rest);
  return answer;
}

Unavailable silence_of(const std::filesystem::path& state_dir) {
  return {state_dir, "the member does not answer; is it paused?"};
}

struct StatusAnswer {
  bool healthy;
  std::string problem;
  std::string report;
};

StatusAnswer ask_status(const std::filesystem::path& state_dir, std::string_view format) {
  Channel channel = ask_member(state_dir, fmt::format("status {}", format));
  const Time deadline = lease_time() + answer_limit;
  const auto head = await_answer(channel, deadline);
  const auto report = channel.await_rest(deadline);
  if (!head || !report) throw silence_of(state_dir);
  return {head->word == "status", head->rest, *report};
}

/// Waits for one grant. It reports a lock as held only on the member's word, since an outage must
/// not pass for a job that is running elsewhere.
class LockWaiter {
 public:
  explicit LockWaiter(const LockPlan& plan)
      : plan_(plan),
        tries_once_(plan.wait == Duration::zero()),
        decide_at_(plan.wait ? start_ + *plan.wait : Time::max()),
        deadline_(plan.wait ? decide_at_ + (tries_once_ ? answer_limit : last_answer_limit)
                            : Time::max()) {}

  /// Nothing if the lock is held. Throws `Unavailable`.
  std::optional<Grant> wait() {
    do {
      try {
        std::optional<Grant> grant = ask();
        if (grant || held_) return grant;
      } catch (const Unavailable&) {
        // The member may be starting. With no limit, though, a mistyped folder would hang for ever.
        if (lease_time() >= decide_at_ || !(plan_.wait || has_connected_)) throw;
      }
      std::this_thread::sleep_for(reconnect_pause);
    } while (lease_time() < deadline_);

    if (!has_answered_) throw silence_of(plan_.state_dir);
    const std::string problem = ask_status(plan_.state_dir, "text").problem;
    throw Unavailable(plan_.state_dir, problem.empty() ? "the cluster does not answer"
                                                       : "the member cannot serve: " + problem);
  }

 private:
  std::optional<Grant> ask() {
    const bool waits = lease_time() < decide_at_;
    Grant grant{
        ask_member(plan_.state_dir, fmt::format("{} {}", waits ? "wait" : "try", plan_.name))};
    has_connected_ = true;
    const auto queued = await_answer(grant.channel, deadline_);
    if (!queued) return std::nullopt;
    has_answered_ = true;
    if (queued->word == "later") throw Unavailable(plan_.state_dir, queued->rest);
    grant.lease = Duration{queued->number()};
    if (tries_once_) deadline_ = start_ + leases_to_answer * grant.lease;

    std::optional<ControlMessage> answer;
    if (waits) answer = await_answer(grant.channel, decide_at_);
    if (waits && !answer) grant.channel.send("decide");
    if (!answer) answer = await_answer(grant.channel, deadline_);
    held_ = answer && answer->word == "held";
    if (!answer || answer->word != "granted") return std::nullopt;
    grant.fence = answer->number();
    if (await_fresh_promise(grant)) return grant;
    grant.channel.send("release");
    return std::nullopt;
  }

  /// A job that started late in a lease would be ended at once. If round trips are so slow that
  /// every promise is late, the grant is given back, so that other machines can have the lock.
  bool await_fresh_promise(Grant& grant) const {
    for (const Time end = std::min(lease_time() + grant.lease, deadline_); lease_time() < end;) {
      grant.ask_to_renew();
      const auto answer = grant.channel.await(end);
      if (!answer || !grant.take_renewal(*answer)) return false;
      if (grant.valid_until > lease_time() + grant.lease * 2 / 3) return true;
      std::this_thread::sleep_for(grant.renewal_period());
    }
    return false;
  }

  const LockPlan& plan_;
  const bool tries_once_;
  const Time start_ = lease_time();
  const Time decide_at_;  ///< From then on, it only asks whether the lock is free.
  Time deadline_;
  bool has_connected_ = false;
  bool has_answered_ = false;
  bool held_ = false;
};

void print_report(std::string_view report) {
  if (std::fputs(terminal_safe(report).c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw InputError("cannot write to standard output; is the disk full?");
  }
}

}  // namespace

int lock_and_run(const LockPlan& plan) try {
  if (plan.name.find('\n') != std::string::npos) {
    throw InputError("a lock's name has no line break in it; give another");
  }
  // Until the grant, a signal simply ends this process, and the member then withdraws the request.
  exit_on_signals_as_init();
  std::optional<Grant> grant = LockWaiter{plan}.wait();
  if (!grant) return static_cast<int>(plan.conflict_status);
  return run_guarded(std::move(*grant), plan.job);
} catch (const Unavailable& error) {
  complain(error.what());
  return static_cast<int>(LockExit::unavailable);
}

// A collector keeps its old metrics unless the command succeeds, so an outage is no failure there.
int print_status(const std::filesystem::path& state_dir, std::string_view format) {
  const bool for_collector = status_format_named(format) == StatusFormat::prometheus;
  try {
    const StatusAnswer answer = ask_status(state_dir, format);
    print_report(answer.report);
    return answer.healthy || for_collector ? 0 : 1;
  } catch (const Unavailable& error) {
    if (!for_collector) throw;
    print_report(fmt::format("# {}\n{}\n", printable(error.what()), metrics_of_absent_member()));
    return 0;
  }
}

}  // namespace ringcheck::run

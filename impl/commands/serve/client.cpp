#include "impl/commands/serve/client.hpp"

#include <fmt/format.h>
#include <system_error>
#include <thread>

#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

/// How long a member may take over an answer that needs no other member.
constexpr std::chrono::seconds answer_limit{5};
/// How many leases `-n` waits for the cluster's answer. That outlasts a cold start.
constexpr int leases_to_answer = 5;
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

struct StatusAnswer {
  std::string problem;
  std::string report;
};

StatusAnswer ask_status(const std::filesystem::path& state_dir, std::string_view format) {
  Channel channel = ask_member(state_dir, fmt::format("status {}", format));
  const Time deadline = lease_time() + answer_limit;
  const auto head = await_answer(channel, deadline);
  const auto report = channel.await_rest(deadline);
  if (!head || !report) throw Unavailable(state_dir, "the member does not answer; is it paused?");
  return {head->rest, *report};
}

/// Waits for one grant. A member that restarts or lapses meanwhile is asked again.
class LockWaiter {
 public:
  explicit LockWaiter(const LockPlan& plan)
      : plan_(plan),
        tries_once_(plan.wait == Duration::zero()),
        deadline_(!plan.wait ? Time::max() : start_ + (tries_once_ ? answer_limit : *plan.wait)) {}

  /// Nothing if the lock is held. Throws `Unavailable`.
  std::optional<Grant> wait() {
    std::optional<Grant> grant = ask();
    while (!grant && !held_ && lease_time() < deadline_) {
      std::this_thread::sleep_for(reconnect_pause);
      try {
        grant = ask();
      } catch (const Unavailable&) {  // NOLINT(bugprone-empty-catch): it is being restarted.
      }
    }
    if (grant) return grant;
    // An outage must not pass for a job that is running elsewhere. A member also says "held" if
    // another of its own clients is only waiting.
    const std::string problem = ask_status(plan_.state_dir, "text").problem;
    if (problem.empty() && (held_ || !tries_once_)) return std::nullopt;
    throw Unavailable(plan_.state_dir, problem.empty() ? "the cluster does not answer"
                                                       : "the member cannot serve: " + problem);
  }

 private:
  std::optional<Grant> ask() {
    Grant grant{ask_member(plan_.state_dir,
                           fmt::format("{} {}", tries_once_ ? "try" : "wait", plan_.name))};
    const auto queued = await_answer(grant.channel, deadline_);
    if (!queued) return std::nullopt;
    grant.lease = Duration{queued->number()};
    if (tries_once_) deadline_ = start_ + leases_to_answer * grant.lease;

    const auto answer = await_answer(grant.channel, deadline_);
    held_ = answer && answer->word == "held";
    if (!answer || held_) return std::nullopt;
    grant.fence = answer->number();
    if (await_fresh_promise(grant)) return grant;
    grant.channel.send("release");
    return std::nullopt;
  }

  /// A job that started late in a lease would be ended at once. If round trips are so slow that
  /// every promise is late, the grant is given back, so that other machines can have the lock.
  static bool await_fresh_promise(Grant& grant) {
    for (const Time end = lease_time() + grant.lease; lease_time() < end;) {
      grant.ask_to_renew();
      const auto answer = grant.channel.await(grant.asked_at + grant.lease);
      if (!answer || !grant.take_renewal(*answer)) return false;
      if (grant.valid_until > lease_time() + grant.lease * 2 / 3) return true;
      std::this_thread::sleep_for(grant.renewal_period());
    }
    return false;
  }

  const LockPlan& plan_;
  const bool tries_once_;
  const Time start_ = lease_time();
  Time deadline_;
  bool held_ = false;
};

}  // namespace

int lock_and_run(const LockPlan& plan) try {
  if (plan.name.find('\n') != std::string::npos) {
    throw InputError("a lock's name has no line break in it; give another");
  }
  // Until the grant, a signal simply ends this process, and the member then withdraws the request.
  std::optional<Grant> grant = LockWaiter{plan}.wait();
  if (!grant) return static_cast<int>(plan.conflict_status);
  return run_guarded(std::move(*grant), plan.command);
} catch (const Unavailable& error) {
  complain(error.what());
  return static_cast<int>(LockExit::unavailable);
}

int print_status(const std::filesystem::path& state_dir, std::string_view format) {
  const StatusAnswer answer = ask_status(state_dir, format);
  if (std::fputs(terminal_safe(answer.report).c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw InputError("cannot write to standard output; is the disk full?");
  }
  return answer.problem.empty() ? 0 : 1;
}

}  // namespace ringcheck::run

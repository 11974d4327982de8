#include "impl/commands/job/wrapper.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <cstdlib>

#include "impl/commands/job/messages.hpp"
#include "impl/commands/job/supervisor.hpp"

namespace ringcheck::run {
namespace {

bool has_terminal() {
  return FileDescriptor{::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)}.get() >= 0;
}

std::vector<int> queued_signals(bool at_terminal) {
  std::vector<int> signals{SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                           SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
  // At a terminal, the wrapper has to stop and go on with the rest of the caller's group.
  if (!at_terminal) signals.insert(signals.end(), {SIGTSTP, SIGCONT});
  return signals;
}

/// Readies a forked child of the wrapper. Under a name of its own, `pkill ringcheck` misses it, so
/// a signal that it does get was sent to the job as well.
void become_helper(const std::string& title) {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  set_process_title(title);
}

Signal await_signal(const SignalQueue& signals) {
  while (true) {
    if (const std::optional<Signal> signal = signals.take()) return *signal;
    pollfd interest = signals.interest();
    ::poll(&interest, 1, -1);
  }
}

[[noreturn]] void witness_signals(const SignalQueue& signals, const SignalRelay& relay) {
  become_helper("lock-witness");
  while (true) relay.report({await_signal(signals).number, Reach::callers_group});
}

/// Kills the job of a supervisor that has died, and returns when it is gone. Its processes have
/// become this one's descendants. So are `strangers`, which were started before an `exec`.
void kill_orphans(const JobSetting& setting, std::span<const Process> strangers,
                  Messages& messages) {
  constexpr std::chrono::milliseconds pause{50};
  std::vector<Process> left = descendants(strangers);
  std::vector<Process> killed;
  for (const Process& process : left) {
    if (::kill(process.id, SIGKILL) == 0 || setting.cgroup) killed.push_back(process);
  }
  messages.say("the lock is lost, so its job is being ended: its supervisor was killed or held up");
  messages.say_sent(SIGKILL, killed);

  for (Time report_at = lease_time() + time_to_die;;) {
    if (setting.cgroup) setting.cgroup->handle().kill();
    pid_t child = 0;
    while ((child = ::waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) {
    }
    left = descendants(strangers);
    if (child < 0 || (left.empty() && !strangers.empty())) return;
    for (const Process& process : left) ::kill(process.id, SIGKILL);
    if (lease_time() >= report_at) {
      messages.say_not_ended(left);
      report_at = Time::max();
    }
    pollfd interest = setting.signals.interest();
    poll_until({&interest, 1}, lease_time() + pause);
    while (setting.signals.take()) {
    }
  }
}

struct Outcome {
  int how = 0;  ///< What `waitpid` says of the supervisor.
  std::optional<Signal> interrupt{};
};

Outcome run_supervisor(Grant& grant, const JobSetting& setting) {
  SignalRelay relay;
  std::optional<ChildProcess> witness;
  // The state of a TLS session cannot be shared, and a remote member takes an open connection for a
  // job that runs. So only the supervisor and the job keep that.
  const auto leave_connection = [&] {
    if (grant.link.remote) grant.link.channel.close();
  };
  if (setting.at_terminal) {
    witness.emplace([&]() -> int {
      leave_connection();
      witness_signals(setting.signals, relay);
    });
  }

  const pid_t wrapper = ::getpid();
  const pid_t supervisor = ::fork();
  require_success(supervisor >= 0, "cannot start a process");
  if (supervisor == 0) {
    become_helper("lock-supervisor");
    ::_exit(supervise(grant, setting, relay, wrapper));
  }

  leave_connection();
  Outcome outcome;
  while (true) {
    // SIGINT has a lower number than SIGCHLD, so it is taken first if both are pending.
    const Signal signal = await_signal(setting.signals);
    if (signal.number == SIGINT) outcome.interrupt = signal;
    if (signal.number != SIGCHLD) {
      relay.report({signal.number, Reach::nobody});
    } else if (::waitpid(supervisor, &outcome.how, WNOHANG) != 0) {
      return outcome;
    }
  }
}

}  // namespace

int run_guarded(Grant grant, const JobPlan& plan) {
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, exit statuses are thrown away.
  const bool at_terminal = has_terminal();
  const SignalQueue signals{queued_signals(at_terminal)};
  require_success(::setenv("RINGCHECK_FENCE", std::to_string(grant.fence).c_str(), 1) == 0,
                  "cannot set RINGCHECK_FENCE");
  require_success(::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "cannot adopt the command's orphans");
  const std::vector<Process> strangers = descendants();
  const auto cgroup = Cgroup::make(fmt::format("ringcheck-{}-{}", ::getpid(), grant.fence));
  runtime::Channel& channel = grant.link.channel;
  channel.share_with_children();
  channel.send(
      runtime::line_of("job", channel.own_address()),
      cgroup && !grant.link.remote ? cgroup->handle().files() : std::span<const FileDescriptor>{});

  const JobSetting setting{plan, signals, cgroup, channel.descriptor(), at_terminal};
  const Outcome outcome = run_supervisor(grant, setting);
  if (WIFSIGNALED(outcome.how)) {
    std::signal(SIGPIPE, SIG_IGN);  // The reader of the messages may have died with the job.
    Messages messages;
    kill_orphans(setting, strangers, messages);
    grant.release();
    if (cgroup) cgroup->remove();
    return static_cast<int>(LockExit::lost);
  }

  // A shell goes on with its script unless the command that Ctrl-C interrupted has died of it, as
  // flock always does. But that must not hide a loss of the lock.
  const int status = WEXITSTATUS(outcome.how);
  if (status == static_cast<int>(LockExit::lost)) return status;
  if (outcome.interrupt && (outcome.interrupt->from_terminal || status == 128 + SIGINT)) {
    std::signal(SIGINT, SIG_DFL);
    ::raise(SIGINT);
    signals.unblock();
  }
  return status;
}

}  // namespace ringcheck::run

#include "impl/commands/serve/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <cstdlib>

#include "impl/commands/serve/job.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

/// Before the end of the member's promise, in twentieths of a lease. While the member is healthy,
/// at least 15 of them are left.
constexpr int term_margin = 8;
constexpr int kill_margin = 2;
constexpr int timer_margin = 1;

/// Lends the terminal to the job when that needs it, and has the user's shell see it stop and go
/// on.
class JobControl {
 public:
  explicit JobControl(pid_t wrapper) : wrapper_(wrapper), wrapper_group_(::getpgid(wrapper)) {}
  JobControl(const JobControl&) = delete;
  JobControl& operator=(const JobControl&) = delete;
  ~JobControl() { take_back(); }

  [[nodiscard]] bool wrapper_lives() const { return ::getppid() == wrapper_; }

  void job_stopped(const Job& job, int signal) {
    if (signal == SIGSTOP || !wrapper_lives()) return;
    if (signal != SIGTSTP && ::tcgetpgrp(terminal_.get()) == wrapper_group_) {
      lent_ = ::tcsetpgrp(terminal_.get(), job.group()) == 0;
      return job.signal_group(SIGCONT);
    }
    take_back();
    if (terminal_.get() >= 0) ::kill(wrapper_, SIGSTOP);
  }

 private:
  void take_back() {
    if (std::exchange(lent_, false) && wrapper_lives())
      ::tcsetpgrp(terminal_.get(), wrapper_group_);
  }

  pid_t wrapper_;
  pid_t wrapper_group_;
  FileDescriptor terminal_{::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  bool lent_ = false;
};

class Supervisor {
 public:
  Supervisor(Grant& grant, const std::vector<std::string>& command, const SignalQueue& signals,
             pid_t wrapper)
      : grant_(grant),
        signals_(signals),
        timer_(before_the_end(timer_margin)),
        control_(wrapper),
        job_(command, signals) {}

  /// Returns once the job is gone.
  void run() {
    while (true) {
      while (const std::optional<int> signal = signals_.take()) {
        if (signal != SIGCHLD) job_.signal_group(*signal);
      }
      if (const auto signal = job_.reap(); signal && !ending()) control_.job_stopped(job_, *signal);
      if (job_.gone()) return;
      // This goes on while the job is ending, so that one that is slow to die keeps the lock.
      renew();
      const Time now = lease_time();
      if (job_.status()) end_job("");
      if (!control_.wrapper_lives()) end_job("this command was killed");
      if (now >= before_the_end(term_margin)) end_job("the member's lease was not renewed in time");
      if (now >= kill_at_) job_.signal_all(SIGKILL);

      const Time next = ending() ? kill_at_ : before_the_end(term_margin);
      std::array interests{signals_.interest(), grant_.channel.interest()};
      poll_until(interests,
                 std::min(now + grant_.renewal_period(), next > now ? next : Time::max()));
    }
  }

  /// Why the command was ended, or nothing if it ended by itself.
  [[nodiscard]] const std::string& loss() const { return loss_; }
  [[nodiscard]] int status() const {
    return loss_.empty() ? job_.status().value() : static_cast<int>(LockExit::lost);
  }

 private:
  [[nodiscard]] Time before_the_end(int margin) const {
    return grant_.valid_until - grant_.lease * margin / 20;
  }
  [[nodiscard]] bool ending() const { return kill_at_ != Time::max(); }

  void renew() {
    grant_.channel.advance();
    if (const std::optional<ControlMessage> answer = grant_.channel.take()) {
      awaits_answer_ = false;
      if (!grant_.take_renewal(*answer)) end_job("the member has lost its lease or is stopping");
      timer_.set(before_the_end(timer_margin));
    }
    if (!grant_.channel.open()) return end_job("the member has gone");
    if (awaits_answer_ || lease_time() < grant_.asked_at + grant_.renewal_period()) return;
    grant_.ask_to_renew();
    awaits_answer_ = true;
  }

  void end_job(std::string_view loss) {
    if (ending()) return;
    if (!job_.status()) loss_ = loss;
    kill_at_ = std::min(lease_time() + grant_.lease * (term_margin - kill_margin) / 20,
                        before_the_end(kill_margin));
    job_.signal_all(SIGTERM);
    job_.signal_all(SIGCONT);
  }

  Grant& grant_;
  const SignalQueue& signals_;
  KillTimer timer_;  ///< It is set before the job starts.
  JobControl control_;
  Job job_;
  bool awaits_answer_ = false;
  Time kill_at_ = Time::max();
  std::string loss_;
};

int supervise(Grant& grant, const std::vector<std::string>& command, const SignalQueue& signals,
              pid_t wrapper) noexcept try {
  // Out of the wrapper's group, it is spared what a terminal or `timeout` sends to that.
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGCHLD);
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);

  std::optional<Supervisor> supervisor{std::in_place, grant, command, signals, wrapper};
  supervisor->run();
  grant.channel.send("release");
  const int status = supervisor->status();
  const std::string loss = supervisor->loss();
  supervisor.reset();
  if (!loss.empty()) complain(fmt::format("the lock is lost and its job was ended: {}", loss));
  return status;
} catch (const std::exception& error) {
  complain(error.what());
  return static_cast<int>(LockExit::failed);
}

}  // namespace

void Grant::ask_to_renew() {
  asked_at = lease_time();
  channel.send("renew");
}

// The time is counted from the asking, so the two ends may even be in different time namespaces.
bool Grant::take_renewal(const ControlMessage& answer) {
  if (answer.word != "left") return false;
  valid_until = std::max(valid_until, asked_at + Duration{answer.number()});
  return true;
}

int run_guarded(Grant grant, const std::vector<std::string>& command) {
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, exit statuses are thrown away.
  const SignalQueue signals{SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                            SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH};
  require_success(::setenv("RINGCHECK_FENCE", std::to_string(grant.fence).c_str(), 1) == 0,
                  "cannot set RINGCHECK_FENCE");
  const pid_t wrapper = ::getpid();
  const pid_t supervisor = ::fork();
  require_success(supervisor >= 0, "cannot start a process");
  if (supervisor == 0) ::_exit(supervise(grant, command, signals, wrapper));
  grant.channel.close();

  bool interrupted = false;
  int how = 0;
  while (::waitpid(supervisor, &how, WNOHANG) == 0) {
    pollfd interest = signals.interest();
    ::poll(&interest, 1, -1);
    const int signal = signals.take().value_or(SIGCHLD);
    if (signal != SIGCHLD) ::kill(supervisor, signal);
    interrupted = interrupted || signal == SIGINT;
  }
  if (WIFSIGNALED(how)) {
    complain("the lock is lost and its job was killed: its supervisor was killed or held up");
    return static_cast<int>(LockExit::lost);
  }
  // A shell goes on with its script unless the command that Ctrl-C interrupted has died of it.
  if (interrupted && WEXITSTATUS(how) == 128 + SIGINT) {
    ::raise(SIGINT);
    signals.unblock();
  }
  return WEXITSTATUS(how);
}

void complain(std::string_view text) {
  std::fputs(fmt::format("ringcheck lock: {}\n", printable(text)).c_str(), stderr);
}

}  // namespace ringcheck::run

#include "impl/commands/job/supervisor.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <algorithm>

#include "impl/commands/job/kill_timer.hpp"
#include "impl/commands/job/messages.hpp"

namespace ringcheck::run {
namespace {

/// How long after the command's exit the user is told what the lock is still held for.
constexpr std::chrono::seconds quiet_wait{3};

/// A time at which something is to be done once.
class Alarm {
 public:
  void set(Time when) { when_ = when; }
  [[nodiscard]] Time when() const { return when_; }
  [[nodiscard]] bool rings(Time now) {
    return now >= when_ && std::exchange(when_, Time::max()) != Time::max();
  }

 private:
  Time when_ = Time::max();
};

class Supervisor {
 public:
  Supervisor(Grant& grant, const JobSetting& setting, SignalRelay& relay, pid_t wrapper)
      : grant_(grant),
        setting_(setting),
        relay_(relay),
        wrapper_(wrapper),
        timer_(std::in_place, grant.due(Ending::backstop)),
        job_(setting) {}

  /// An exception would leave the job unsupervised. It ends this process, so the wrapper takes
  /// over.
  int run() noexcept {
    for (reap(); !over(); reap()) {
      renew();
      const Time now = lease_time();
      relay_signals(now);
      if (::getppid() != wrapper_) lose("this command was killed", now);
      if (now >= grant_.due(Ending::term)) lose("the member did not renew it in time", now);
      lost_ ? end_job(now) : explain_wait(now);
      wait(now);
    }
    timer_.reset();
    job_.let_go();
    grant_.release();
    if (setting_.cgroup) setting_.cgroup->remove();
    return lost_ ? static_cast<int>(LockExit::lost) : job_.status().value();
  }

 private:
  [[nodiscard]] bool over() const {
    return job_.gone() || (job_.status() && setting_.plan.ends_with_command && !lost_);
  }

  void reap() {
    const bool ran = !job_.status();
    job_.reap();
    if (job_.take_start() && setting_.plan.hold_for > Duration{}) {
      grant_.link.channel.send(runtime::line_of("keep", grant_.id, setting_.plan.hold_for));
    }
    if (!ran || !job_.status() || over()) return;
    explain_at_.set(lease_time() + quiet_wait);
    // A command that survives SIGINT, as an interpreter does, was not asked to stop by it.
    if (!lost_ && (owed_ == SIGTERM || (owed_ == SIGINT && job_.status() == 128 + SIGINT))) {
      send(owed_, Reach::commands_group);
    }
  }

  void renew() {
    grant_.attend();
    if (timer_) timer_->set(grant_.due(Ending::backstop));
    if (grant_.link.loss) lose(*grant_.link.loss, lease_time());
  }

  void relay_signals(Time now) {
    while (const std::optional<Signal> own = setting_.signals.take()) {
      if (own->number != SIGCHLD) relay_.report({own->number, Reach::all});
    }
    for (const auto [signal, delivered] : relay_.take_due(now)) {
      const bool stops = signal == SIGTERM || signal == SIGINT;
      if (!job_.status()) {
        job_.signal(signal, delivered, Reach::commands_group);
        if (stops && owed_ != SIGTERM) owed_ = delivered == Reach::all ? 0 : signal;
      } else if (signal == SIGINT && explained_) {
        send(SIGTERM);  // A shell has what it starts in the background ignore SIGINT.
      } else if (stops) {
        send(signal, delivered);
      } else {
        job_.signal(signal, delivered);
      }
    }
  }

  void send(int signal, Reach beyond = Reach::nobody) {
    messages_.say_sent(signal, job_.signal(signal, beyond));
  }

  void explain_wait(Time now) {
    if (!explain_at_.rings(now)) return;
    explained_ = true;
    messages_.say(fmt::format(
        "the command has exited, and the lock stays held for what it left running: {}. Ctrl-C or "
        "SIGTERM ends that, and with -o the lock is released when the command exits",
        names_of(Job::running())));
  }

  void lose(std::string_view why, Time now) {
    if (std::exchange(lost_, true)) return;
    messages_.say(fmt::format("the lock is lost, so its job is being ended: {}", why));
    const Duration grace = grant_.due(Ending::kill) - grant_.due(Ending::term);
    kill_at_.set(std::min(now + grace, grant_.due(Ending::kill)));
    // At a shutdown the job has just had SIGTERM, and many programs give up cleaning up at a
    // second.
    const bool warned = relay_.seen_lately(SIGTERM, now);
    term_at_.set(warned ? now + (kill_at_.when() - now) / 2 : now);
  }

  void end_job(Time now) {
    if (term_at_.rings(now)) {
      send(SIGTERM);
      job_.signal(SIGCONT);
    }
    if (kill_at_.rings(now)) {
      send(SIGKILL);
      timer_.reset();  // It could do no more, and this process has to wait for what is left.
      report_at_.set(now + time_to_die);
    } else if (!timer_) {
      job_.signal(SIGKILL);  // A process may have been forked during the last round.
    }
    if (report_at_.rings(now)) messages_.say_not_ended(Job::running());
  }

  void wait(Time now) {
    messages_.flush();
    const Time next = lost_ ? std::min({term_at_.when(), kill_at_.when(), report_at_.when()})
                            : std::min(grant_.due(Ending::term), explain_at_.when());
    std::array interests{setting_.signals.interest(), relay_.interest(), job_.interest(),
                         grant_.link.channel.interest()};
    poll_until(interests, std::min({next, relay_.next_due(), now + grant_.renewal_period()}));
  }

  Grant& grant_;
  const JobSetting& setting_;
  SignalRelay& relay_;
  const pid_t wrapper_;
  Messages messages_;
  std::optional<KillTimer> timer_;  ///< It is set before the job starts, and until it gets SIGKILL.
  Job job_;

  /// A request to stop that only the command's group has had. The rest get it when that exits.
  int owed_ = 0;
  Alarm explain_at_;
  bool explained_ = false;

  bool lost_ = false;
  Alarm term_at_;
  Alarm kill_at_;
  Alarm report_at_;
};

}  // namespace

int supervise(Grant& grant, const JobSetting& setting, SignalRelay& relay, pid_t wrapper) noexcept
    try {
  ::prctl(PR_SET_PDEATHSIG, SIGCHLD);  // So that it wakes when the wrapper dies.
  return Supervisor{grant, setting, relay, wrapper}.run();
} catch (const std::exception& error) {
  complain(error.what());  // The job has not started.
  grant.release();
  if (setting.cgroup) setting.cgroup->remove();
  return static_cast<int>(LockExit::failed);
}

}  // namespace ringcheck::run

#pragma once

#include <array>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "impl/commands/serve/signals.hpp"
#include "impl/lock/clock.hpp"

// A guarded command with all its processes, and the means by which the kernel ends them on time
// even if no process of ringcheck's is left to run.

namespace ringcheck::run {

/// Has the kernel send this process SIGKILL at a time. That works while the process is stopped.
class KillTimer {
 public:
  explicit KillTimer(runtime::Time when);
  KillTimer(const KillTimer&) = delete;
  KillTimer& operator=(const KillTimer&) = delete;
  ~KillTimer() { ::timer_delete(timer_); }

  void set(runtime::Time when);

 private:
  timer_t timer_{};
};

/// A command that leads a new process group. The kernel sends that group SIGKILL as soon as this
/// object is destroyed or this process dies, however that happens.
///
/// This process adopts the command's orphans, and must have no other children.
class Job {
 public:
  /// Starts `command` with the signal mask from before `signals`. If it cannot be run, its process
  /// says why and exits with 127 if it is not found, or else 126.
  Job(std::vector<std::string> command, const SignalQueue& signals);

  [[nodiscard]] pid_t group() const { return leader_; }
  void signal_group(int signal) const;
  /// Also reaches the descendants that have left the group, as `setsid` and `timeout` do.
  void signal_all(int signal) const;

  /// Reaps what has ended. Returns the signal that has stopped the command, if one has.
  [[nodiscard]] std::optional<int> reap();
  /// The command's exit status, or 128 plus the signal that ended it.
  [[nodiscard]] std::optional<int> status() const { return status_; }
  /// Whether the command and all its descendants have ended.
  [[nodiscard]] bool gone() const { return gone_; }

 private:
  std::array<FileDescriptor, 2> pipe_;
  pid_t leader_ = 0;
  std::optional<int> status_;
  bool group_is_empty_ = false;  ///< Its number may then be given to another.
  bool gone_ = false;
};

}  // namespace ringcheck::run

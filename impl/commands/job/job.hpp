#pragma once

#include <poll.h>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "impl/commands/system/cgroup.hpp"
#include "impl/commands/system/processes.hpp"
#include "impl/commands/system/signals.hpp"

// A guarded command with all its processes.

namespace ringcheck::run {

struct JobPlan {
  std::vector<std::string> command;
  /// The lock is released when the command exits, and what that leaves behind runs on.
  bool ends_with_command = false;
  /// How long after the command's start the name stays held, at least.
  std::chrono::nanoseconds hold_for{};
};

/// What the wrapper prepares for a job.
struct JobSetting {
  const JobPlan& plan;
  /// The command gets the signal mask from before this.
  const SignalQueue& signals;
  const std::optional<Cgroup>& cgroup;
  /// The connection to the member, which the job inherits. The member keeps the lock while any
  /// process has it open.
  int connection;
  /// The command then stays in the caller's process group, as under flock, so that the terminal
  /// treats it as it treats the caller. Otherwise it leads a group of its own.
  bool at_terminal;
};

/// A part of a job's processes. Each includes those before it.
enum class Reach : std::uint8_t {
  nobody,
  callers_group,   ///< Those in the process group from which the job was started.
  commands_group,  ///< Those in the group that the command leads, if it does.
  all,
};

/// The kernel sends the command SIGKILL as soon as this object is destroyed or this process dies,
/// however that happens. Away from a terminal, it sends that to the command's whole group.
///
/// This process adopts the command's orphans, and must have no other children.
class Job {
 public:
  /// Starts the command, and takes this process out of the caller's group. If the command cannot be
  /// run, its process says why and exits with 127 if it is not found, or else 126.
  explicit Job(const JobSetting& setting);

  /// Signals the processes that are within `up_to` and not within `beyond`. Returns those that ran
  /// and were reached.
  std::vector<Process> signal(int number, Reach beyond = Reach::nobody,
                              Reach up_to = Reach::all) const;
  [[nodiscard]] static std::vector<Process> running();
  /// The processes that are left outlive this object.
  void let_go() const;

  /// True once, when the command's program has started. Never, if it cannot be run.
  [[nodiscard]] bool take_start();
  /// Ready when `take_start` has news.
  [[nodiscard]] pollfd interest() const { return {start_pipe_[0].get(), POLLIN, 0}; }

  void reap();
  /// The command's exit status, or 128 plus the signal that ended it.
  [[nodiscard]] std::optional<int> status() const { return status_; }
  /// Whether the command and all its descendants have ended.
  [[nodiscard]] bool gone() const { return gone_; }

 private:
  [[noreturn]] void become_command();
  [[noreturn]] void fail_to_start(const std::string& why, int status) const;
  [[nodiscard]] Reach part_of(const Process& process) const;

  JobSetting setting_;
  pid_t callers_group_;
  std::array<FileDescriptor, 2> pipe_ = make_pipe();
  /// The child's `exec` closes it, and a child that fails writes to it first.
  std::array<FileDescriptor, 2> start_pipe_ = make_pipe();
  pid_t command_ = 0;
  std::optional<int> status_;
  bool gone_ = false;
};

}  // namespace ringcheck::run

#pragma once

#include <poll.h>
#include <csignal>
#include <optional>
#include <vector>

#include "impl/commands/system/system.hpp"

// Signals as input to a poll loop.

namespace ringcheck::run {

struct Signal {
  int number;
  bool from_terminal;  ///< The kernel sent it, as for Ctrl-C, and no process did.
};

/// Has the signals that end a process end this one even if it is process 1, as in a container.
/// The kernel drops those for which that has no handler.
void exit_on_signals_as_init();

/// Blocks signals for good, in this thread and in the threads and processes that it then starts. A
/// forked child reads its own signals from its copy.
class SignalQueue {
 public:
  /// Those of `signals` that are ignored, as under nohup, stay so.
  explicit SignalQueue(const std::vector<int>& signals);

  [[nodiscard]] pollfd interest() const { return {queue_.get(), POLLIN, 0}; }
  /// Never blocks.
  [[nodiscard]] std::optional<Signal> take() const;
  /// Puts back the mask that the thread had before, as a child must before `exec`.
  void unblock() const;

 private:
  sigset_t earlier_mask_{};
  FileDescriptor queue_;
};

}  // namespace ringcheck::run

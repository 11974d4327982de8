#pragma once

#include <poll.h>
#include <csignal>
#include <initializer_list>
#include <optional>

#include "impl/commands/system/system.hpp"

// Signals as input to a poll loop.

namespace ringcheck::run {

/// Blocks signals for good, in this thread and in the threads and processes that it then starts. A
/// forked child reads its own signals from its copy.
class SignalQueue {
 public:
  /// Those of `signals` that are ignored, as under nohup, stay so.
  explicit SignalQueue(std::initializer_list<int> signals);

  [[nodiscard]] pollfd interest() const { return {queue_.get(), POLLIN, 0}; }
  /// Never blocks.
  [[nodiscard]] std::optional<int> take() const;
  /// Puts back the mask that the thread had before, as a child must before `exec`.
  void unblock() const;

 private:
  sigset_t earlier_mask_{};
  FileDescriptor queue_;
};

}  // namespace ringcheck::run

#pragma once

#include <atomic>
#include <csignal>

// Turns Ctrl-C and SIGTERM into a flag, so that a command can end its work in order.

namespace ringcheck {

/// While one exists, Ctrl-C and SIGTERM only raise a flag. Another signal, a second or more later,
/// ends the process.
class Interrupts {
 public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  [[nodiscard]] static const std::atomic<bool>* flag();

 private:
  struct sigaction before_interrupt_{};
  struct sigaction before_terminate_{};
};

}  // namespace ringcheck

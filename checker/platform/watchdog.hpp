#pragma once

#include <array>
#include <csignal>
#include <string>
#include <thread>

#include "model/support/cutoff.hpp"

// Catches the user's code that crashes, and names that which never returns.

namespace ringcheck {

/// While one exists, a fatal signal in a `UserCall` ends that call as an exception would. A call
/// that has run for a second when the cutoff comes ends the process with status 3, and one that has
/// run for ten seconds gets a warning.
class Watchdog {
 public:
  /// `program` begins each message.
  Watchdog(std::string program, const Cutoff& cutoff);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  static constexpr std::array fatal_signals{SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};

  static void on_fatal_signal(int signal, siginfo_t* info, void* context);
  void watch(const std::stop_token& stop) const;
  void say(std::string_view text) const;
  void restore_signals() const;

  std::string program_;
  Cutoff cutoff_;
  /// False if another exists already, as when tests run on several threads. That one serves.
  bool active_;
  std::array<struct sigaction, fatal_signals.size()> earlier_actions_{};
  std::jthread thread_;
};

}  // namespace ringcheck

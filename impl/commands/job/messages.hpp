#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "impl/commands/system/processes.hpp"

// What `ringcheck lock` tells its user: its exit statuses, and lines on standard error.

namespace ringcheck::run {

/// The first two are from <sysexits.h>, and the last is that of `env` and `timeout`.
enum class LockExit : std::uint8_t { unavailable = 69, lost = 75, failed = 125 };

/// A line on standard error. It is no error if that cannot be written.
void complain(std::string_view text);

/// Lines from a process that must not wait for their reader, as the wait could cost the lock.
class Messages {
 public:
  Messages() = default;
  Messages(const Messages&) = delete;
  Messages& operator=(const Messages&) = delete;
  /// Writes the rest, however long that takes.
  ~Messages();

  void say(std::string_view text);
  /// These say nothing if there are no `processes`.
  void say_sent(int signal, std::span<const Process> processes);
  void say_not_ended(std::span<const Process> processes);
  /// Writes what it can without waiting.
  void flush();

 private:
  std::string unwritten_;
};

}  // namespace ringcheck::run

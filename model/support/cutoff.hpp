#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

// When long work must stop although it is not done: at a deadline, or when the user interrupts it.

namespace ringcheck {

struct Cutoff {
  using Clock = std::chrono::steady_clock;
  enum class Cause : std::uint8_t { timeout, interrupt };

  std::optional<Clock::time_point> deadline{};
  const std::atomic<bool>* interrupted = nullptr;

  /// Why the work must stop now, if it must.
  [[nodiscard]] std::optional<Cause> reached() const {
    if (interrupted != nullptr && *interrupted) return Cause::interrupt;
    if (deadline && Clock::now() >= *deadline) return Cause::timeout;
    return std::nullopt;
  }
};

}  // namespace ringcheck

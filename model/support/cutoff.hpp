#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

// When long work must stop although it is not done: at a deadline, at a limit on memory, or when
// the user interrupts it. Every engine polls one of these.

namespace ringcheck {

struct Cutoff {
  using Clock = std::chrono::steady_clock;
  enum class Cause : std::uint8_t { memory, timeout, interrupt };

  std::optional<Clock::time_point> deadline{};
  const std::atomic<bool>* interrupted = nullptr;
  /// For the whole process, in bytes.
  std::optional<std::uint64_t> max_memory{};

  /// Why the work must stop now, if it must.
  [[nodiscard]] std::optional<Cause> reached() const;
  /// For work that plans its own memory, or polls too often to ask the kernel each time.
  [[nodiscard]] Cutoff without_memory() const { return {deadline, interrupted}; }
  /// The same, for a little work that is still worth doing at the cutoff, such as explaining it.
  [[nodiscard]] Cutoff with_grace() const;
};

/// Ends work at its cutoff.
struct Stopped {
  Cutoff::Cause cause;
};

inline void stop_if_reached(const Cutoff& cutoff) {
  if (const auto cause = cutoff.reached()) throw Stopped{*cause};
}

/// As a clause: "time ran out".
[[nodiscard]] std::string_view text_of(Cutoff::Cause cause);

/// The memory that this process has in use.
[[nodiscard]] std::uint64_t resident_bytes();

}  // namespace ringcheck

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// What the explorer knows of why a state space may have no end. It is evidence, and no verdict.

namespace ringcheck {

/// A part of the state whose size was still rising when it was last measured.
struct Growth {
  enum class Part : std::uint8_t { field, message, link };
  enum class Measure : std::uint8_t {
    number,  ///< The largest number in it, without its sign.
    length,  ///< The items of its longest list, or the messages on a link.
  };
  /// The largest size within that many steps of the start.
  struct Sample {
    std::uint64_t steps = 0;
    std::uint64_t size = 0;
  };

  Part part{};
  std::string name;  ///< "clock", "Request" or "0->1".
  Measure measure{};
  std::array<Sample, 3> samples{};
  /// The samples are from a random run, as the search was too shallow to show the growth.
  bool in_random_run = false;
  /// The number is that of a `Timestamp` or a `Fence`.
  bool counter = false;
};

[[nodiscard]] inline std::string_view name_of(Growth::Part part) {
  return std::array{"field", "message", "link"}.at(static_cast<std::size_t>(part));
}

}  // namespace ringcheck

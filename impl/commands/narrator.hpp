#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

#include "impl/commands/worker.hpp"

namespace ringcheck::run {

/// Prints what happens on standard output, and sums it up.
class Narrator {
 public:
  explicit Narrator(std::size_t nodes) : tallies_(nodes) {}

  void hear(const Report& report);
  /// One line, after the time since the start.
  void say(std::string_view text) const;
  /// A row for each node that has asked for the lock. `entries` is by node.
  void summarize(const std::vector<std::uint64_t>& entries) const;

  /// One line as it is. A reader that has gone away is no error here.
  static void print(std::string_view line);

 private:
  struct Tally {
    bool asked = false;
    std::uint64_t grants = 0;
    std::chrono::nanoseconds total_wait{};
    std::chrono::nanoseconds longest_wait{};
  };

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::vector<Tally> tallies_;
};

}  // namespace ringcheck::run

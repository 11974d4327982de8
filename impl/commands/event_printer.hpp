#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

#include "impl/commands/workload.hpp"

// The output of `run` and `node`: a line for each event, and a closing table of waiting times.

namespace ringcheck::run {

class EventPrinter {
 public:
  explicit EventPrinter(std::size_t nodes) : waits_(nodes) {}

  void record(const MemberEvent& event);
  /// One line, after the time since the start.
  void print_timed(std::string_view text) const;
  /// A row for each node that has asked for the lock. `entries` is by node.
  void summarize(const std::vector<std::uint64_t>& entries) const;

  /// One line as it is. A reader that has gone away is no error here.
  static void print(std::string_view line);
  /// Whether standard output is a pipe that nobody can read any more.
  [[nodiscard]] static bool reader_has_left();

 private:
  struct WaitTimes {
    bool asked = false;
    std::uint64_t grants = 0;
    std::chrono::nanoseconds total_wait{};
    std::chrono::nanoseconds longest_wait{};
  };

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::vector<WaitTimes> waits_;
};

}  // namespace ringcheck::run

#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "checker/cli/program.hpp"

// Says where a long piece of work is.

namespace ringcheck {

/// On a terminal it is one line that rewrites itself, and is gone when the work is done. In a log
/// it is a line now and then. A thread of its own prints it, so it also covers engines that report
/// nothing. Nothing else may print on the console while it exists.
class ProgressLine {
 public:
  using Clock = std::chrono::steady_clock;

  /// A log gets its first line after `first_gap`. The gaps then double, up to a minute.
  ProgressLine(const Console& console, std::string_view protocol,
               Clock::duration first_gap = std::chrono::seconds{10});

  /// Takes the text that `describe` returns. Most calls cost nothing, as they do not ask for it.
  template <class Describe>
  void update(const Describe& describe) {
    if (wants_news_.exchange(false)) take(describe());
  }

 private:
  void take(std::string news);
  void print_until(const std::stop_token& stop, Clock::duration gap);
  [[nodiscard]] std::string text(Clock::time_point now) const;

  Console console_;
  std::string protocol_;
  Clock::time_point start_ = Clock::now();
  std::atomic<bool> wants_news_ = true;
  mutable std::mutex mutex_;  ///< For the news and its time.
  std::string news_;
  Clock::time_point news_time_{};
  std::jthread thread_;
};

}  // namespace ringcheck

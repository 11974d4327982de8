#include "checker/cli/progress_line.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <condition_variable>
#include <ostream>

#include "model/support/cutoff.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

constexpr std::chrono::milliseconds refresh_gap{250};
constexpr std::chrono::minutes longest_gap{1};
/// Older news is likely to be from an engine that has finished.
constexpr std::chrono::seconds stale_after{5};
constexpr std::string_view erase_line = "\r\x1b[K";

}  // namespace

ProgressLine::ProgressLine(const Console& console, std::string_view protocol,
                           Clock::duration first_gap)
    : console_(console),
      protocol_(clipped(protocol, 26)),
      thread_([this, first_gap](const std::stop_token& stop) { print_until(stop, first_gap); }) {}

void ProgressLine::take(std::string news) {
  const std::scoped_lock lock{mutex_};
  news_ = std::move(news);
  news_time_ = Clock::now();
}

std::string ProgressLine::text(Clock::time_point now) const {
  const std::scoped_lock lock{mutex_};
  const bool fresh = !news_.empty() && now - news_time_ < stale_after;
  return fmt::format("{}: {}, {} MiB, {:.0f} s", protocol_, fresh ? news_ : "working",
                     with_commas(resident_bytes() >> 20U),
                     std::chrono::duration<double>(now - start_).count());
}

void ProgressLine::print_until(const std::stop_token& stop, Clock::duration gap) {
  std::mutex unshared;
  std::unique_lock lock{unshared};
  std::condition_variable_any sleep;
  Clock::time_point next_line = start_ + gap;
  bool on_screen = false;
  while (!sleep.wait_for(lock, stop, refresh_gap, [&] { return stop.stop_requested(); })) {
    const Clock::time_point now = Clock::now();
    if (console_.progress != nullptr) {
      *console_.progress << erase_line << text(now) << std::flush;
      on_screen = true;
    } else if (now >= next_line) {
      console_.errors << text(now) + '\n' << std::flush;
      gap = std::min<Clock::duration>(2 * gap, longest_gap);
      next_line = now + gap;
    }
    wants_news_ = true;
  }
  if (on_screen) *console_.progress << erase_line << std::flush;
}

}  // namespace ringcheck

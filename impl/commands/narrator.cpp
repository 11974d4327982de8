#include "impl/commands/narrator.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>
#include <algorithm>
#include <cstdio>

#include "impl/commands/system.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

double in_milliseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::milli>{time}.count();
}

std::string sentence(const Report& report) {
  switch (report.kind) {
    case Report::Kind::requests:
      return "requests the lock";
    case Report::Kind::granted:
      return fmt::format("is granted it after {:.2f} ms, with fence {}",
                         in_milliseconds(report.waited), report.fence);
    case Report::Kind::wrote:
      return fmt::format("writes {}", report.count);
    case Report::Kind::trapped:
      return "has found its guard valid, and is about to write";
    case Report::Kind::refused:
      return fmt::format("is refused by the file: fence {} is stale, so {} is not written again",
                         report.fence, report.count);
    default:
      return report.text.data();
  }
}

}  // namespace

void Narrator::hear(const Report& report) {
  Tally& tally = tallies_.at(report.node);
  if (report.kind == Report::Kind::requests) tally.asked = true;
  if (report.kind == Report::Kind::granted) {
    ++tally.grants;
    tally.total_wait += report.waited;
    tally.longest_wait = std::max(tally.longest_wait, report.waited);
  }
  const std::string subject = fmt::format("node {} ", report.node);
  const std::string text = printable(sentence(report));
  say(text.starts_with(subject) ? text : subject + text);
}

void Narrator::say(std::string_view text) const {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  print(fmt::format("{:8.3f}  {}", elapsed.count(), text));
}

void Narrator::summarize(const std::vector<std::uint64_t>& entries) const {
  print("\nnode  entries     mean wait  longest wait");
  for (std::size_t node = 0; node < tallies_.size(); ++node) {
    const Tally& tally = tallies_[node];
    if (!tally.asked) continue;
    const auto grants = static_cast<double>(std::max<std::uint64_t>(tally.grants, 1));
    print(fmt::format("{:4}  {:7}  {:9.2f} ms  {:9.2f} ms", node, entries[node],
                      in_milliseconds(tally.total_wait) / grants,
                      in_milliseconds(tally.longest_wait)));
  }
  print("");
}

void Narrator::print(std::string_view line) {
  // A reader that has stalled must not keep an interrupt from being acted on.
  for (pollfd out{STDOUT_FILENO, POLLOUT, 0}; ::poll(&out, 1, 50) == 0;) {
    if (BlockedSignals::came()) return;
  }
  std::fputs(fmt::format("{}\n", terminal_safe(line)).c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace ringcheck::run

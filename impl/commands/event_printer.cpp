#include "impl/commands/event_printer.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>
#include <algorithm>
#include <cstdio>

#include "model/support/interrupts.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

double in_milliseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::milli>{time}.count();
}

std::string sentence(const MemberEvent& event) {
  switch (event.kind) {
    case MemberEvent::Kind::requests:
      return "requests the lock";
    case MemberEvent::Kind::granted:
      return fmt::format("is granted it after {:.2f} ms, with fence {}",
                         in_milliseconds(event.waited), event.fence);
    case MemberEvent::Kind::wrote:
      return fmt::format("writes {}", event.count);
    case MemberEvent::Kind::at_breakpoint:
      return "has found its guard valid, and is about to write";
    case MemberEvent::Kind::refused:
      return fmt::format("is refused by the file: fence {} is stale, so {} is not written again",
                         event.fence, event.count);
    default:
      return event.text.data();
  }
}

}  // namespace

void EventPrinter::record(const MemberEvent& event) {
  WaitTimes& waits = waits_.at(event.node);
  if (event.kind == MemberEvent::Kind::requests) waits.asked = true;
  if (event.kind == MemberEvent::Kind::granted) {
    ++waits.grants;
    waits.total_wait += event.waited;
    waits.longest_wait = std::max(waits.longest_wait, event.waited);
  }
  const std::string subject = fmt::format("node {} ", event.node);
  const std::string text = printable(sentence(event));
  print_timed(text.starts_with(subject) ? text : subject + text);
}

void EventPrinter::print_timed(std::string_view text) const {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  print(fmt::format("{:8.3f}  {}", elapsed.count(), text));
}

void EventPrinter::summarize(const std::vector<std::uint64_t>& entries) const {
  print("\nnode  entries     mean wait  longest wait");
  for (std::size_t node = 0; node < waits_.size(); ++node) {
    const WaitTimes& waits = waits_[node];
    if (!waits.asked) continue;
    const auto grants = static_cast<double>(std::max<std::uint64_t>(waits.grants, 1));
    print(fmt::format("{:4}  {:7}  {:9.2f} ms  {:9.2f} ms", node, entries[node],
                      in_milliseconds(waits.total_wait) / grants,
                      in_milliseconds(waits.longest_wait)));
  }
  print("");
}

bool EventPrinter::reader_has_left() {
  pollfd out{STDOUT_FILENO, 0, 0};
  return ::poll(&out, 1, 0) > 0 && (out.revents & (POLLERR | POLLHUP)) != 0;
}

void EventPrinter::print(std::string_view line) {
  // A reader that has stalled must not keep an interrupt from being acted on.
  for (pollfd out{STDOUT_FILENO, POLLOUT, 0}; ::poll(&out, 1, 50) <= 0;) {
    if (Interrupts::raised()) return;
  }
  std::fputs(fmt::format("{}\n", terminal_safe(line)).c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace ringcheck::run

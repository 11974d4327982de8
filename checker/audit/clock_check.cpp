#include "checker/audit/clock_check.hpp"

#include <fmt/format.h>
#include <map>

namespace ringcheck::audit {

std::optional<std::string> generations_overlap(const Logs& logs) {
  struct GenerationTimes {
    std::optional<EventId> first_entry;
    std::optional<EventId> last_event;
  };
  const auto time = [&](std::optional<EventId> at) { return at ? logs.events[*at].time_us : 0; };
  std::map<std::uint64_t, GenerationTimes> generations;
  std::size_t held = 0;
  for (EventId at = 0; at < logs.events.size(); ++at) {
    const EventKind kind = logs.events[at].kind;
    if (kind == EventKind::enter) ++held;
    if (kind == EventKind::release) --held;
    if (kind == EventKind::begin) held = 0;
    // A paused process logs its end late, which matters only if it still held a lock.
    if (time(at) == 0 || (kind == EventKind::end && held == 0)) continue;
    auto& [entry, last] = generations[logs.life_of(at).generation];
    if (time(at) > time(last)) last = at;
    if (kind == EventKind::enter && (!entry || time(at) < time(entry))) entry = at;
  }

  std::optional<std::string> warning;
  std::optional<EventId> latest;
  std::uint64_t longest = 0;
  for (const auto& [generation, span] : generations) {
    if (span.first_entry && latest && time(latest) > time(span.first_entry) &&
        time(latest) - time(span.first_entry) > longest) {
      longest = time(latest) - time(span.first_entry);
      warning = fmt::format(
          "By their time_us, generations {} and {} overlap: the entry at {} is {:g} s before {}. "
          "The verdicts assume that a generation is over before the next enters. Unless the clocks "
          "differ by that much, two clusters ran at once.",
          logs.life_of(*latest).generation, generation, logs.place(*span.first_entry),
          static_cast<double>(longest) / 1e6, logs.place(*latest));
    }
    if (time(span.last_event) > time(latest)) latest = span.last_event;
  }
  return warning;
}

}  // namespace ringcheck::audit

#pragma once

#include <span>

#include "model/semantics/process.hpp"

// The state of a model's monitors, and what the events of a step do to it.

namespace ringcheck {

/// A monitor that throws sets `error`, which the properties that read it then report.
[[nodiscard]] History after_events(History history, NodeId node,
                                   std::span<const detail::EventPtr> events);
[[nodiscard]] bool same_events(std::span<const detail::EventPtr> one,
                               std::span<const detail::EventPtr> other);
[[nodiscard]] std::uint64_t hash_of(const History& history);

namespace detail {
[[nodiscard]] std::strong_ordering compare(const History& left, const History& right);
}

}  // namespace ringcheck

#pragma once

#include <memory>
#include <utility>

#include <ringcheck/detail/history.hpp>

// What a handler may do beside its `Effects`. These are free functions, so that a callback of a C
// library can reach them.

namespace ringcheck {

/// Any number below `count`. The checker runs the handler for each, and a trace records which it
/// was. Outside a handler that the checker runs, it throws `std::logic_error`.
[[nodiscard]] unsigned choose(unsigned count);

/// Gives `event` to the model's monitors. No node can read it, and outside the checker it is lost.
template <class Event>
void emit(Event event) {
  constexpr bool ordered = std::three_way_comparable<Event>;
  static_assert(ordered, "an event needs `auto operator<=>(const Event&) const = default;`");
  if constexpr (ordered) {
    if (detail::HandlerScope* const scope = detail::active_handler)
      scope->events.push_back(std::make_shared<detail::EventOf<Event>>(std::move(event)));
  }
}

}  // namespace ringcheck

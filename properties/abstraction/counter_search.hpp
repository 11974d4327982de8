#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "model/semantics/process.hpp"
#include "properties/abstraction/value_set.hpp"

// Finds the counters in a node or a message, and changes them in a copy. Comparing a value with
// itself visits every counter that is part of its identity, whether or not it is a listed field.
// Counters that are zero, and fences that are hidden, are passed over. All of these throw `NoProof`
// if the value's own comparison does not let them do their work.

namespace ringcheck::order {

struct CounterValue {
  Counter kind;
  std::uint64_t value;
  auto operator<=>(const CounterValue&) const = default;
};

[[nodiscard]] inline ValueSet set_of(const std::vector<CounterValue>& counters) {
  ValueSet set = 0;
  for (const auto [kind, value] : counters) set |= only(kind, value);
  return set;
}

/// Gives a counter's new value. It must keep their order, since they may be the keys of a map.
using Rename = std::function<std::uint64_t(Counter, std::uint64_t)>;

/// In order, each once.
[[nodiscard]] std::vector<CounterValue> distinct(std::vector<CounterValue> counters);

/// Gives each counter its rank among those of its kind in `all`, which are `distinct`.
[[nodiscard]] inline auto ranking_in(const std::vector<CounterValue>& all) {
  return [&all](Counter kind, std::uint64_t value) {
    return static_cast<std::uint64_t>(std::ranges::upper_bound(all, CounterValue{kind, value}) -
                                      std::ranges::upper_bound(all, CounterValue{kind, 0}));
  };
}

[[nodiscard]] std::vector<CounterValue> counters_in(const Process& process, Fences fences);
[[nodiscard]] std::vector<CounterValue> counters_in(const AnyMessage& message, Fences fences);

[[nodiscard]] Process renamed(Process process, Fences fences, const Rename& rename);
[[nodiscard]] MessagePtr renamed(const AnyMessage& message, Fences fences, const Rename& rename);

}  // namespace ringcheck::order

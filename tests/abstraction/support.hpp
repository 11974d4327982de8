#pragma once

#include <gtest/gtest.h>
#include <algorithm>
#include <ringcheck/model.hpp>
#include <string>

#include "checker/abstraction/order_abstraction.hpp"
#include "checker/abstraction/order_space.hpp"
#include "properties/mutex/built_in.hpp"
#include "properties/runs/validation.hpp"
#include "tests/explorer/judged.hpp"

// What the tests of the order abstraction share.

namespace ringcheck {

inline Judged abstracted(const AnyModel& model, Task task) {
  task.lockstep_steps = 200;
  Judged result = judged(OrderAbstraction{}, model.descriptor(), task);
  EXPECT_EQ(result.discrepancy, std::nullopt);
  for (const PropertyResult& it : result.properties) {
    if (!it.trace || it.engine == EngineId::simulation) continue;
    const std::string broken = it.derived_from.value_or(it.name);
    EXPECT_NE(validate_trace(model.descriptor(), *it.trace).violation(broken), nullptr) << broken;
    EXPECT_TRUE(it.note.ends_with("need not be a shortest one")) << it.note;
  }
  return result;
}

/// The verdict, or "unproved: REASON", or nothing.
inline std::string outcome_of(const Judged& result, std::string_view property) {
  const auto decided = std::ranges::find(result.properties, property, &PropertyResult::name);
  if (decided != result.properties.end()) return std::string{name_of(decided->verdict)};
  const auto open = std::ranges::find(result.unproved, property, &Omission::name);
  return open == result.unproved.end() ? "" : "unproved: " + open->reason;
}

/// An abstract space with all that it refers to.
struct Searched {
  Searched(const AnyModel& model, Task wanted, Fences fences)
      : task(std::move(wanted)),
        plan(model.descriptor(), task, fences, explorer::Searcher::abstraction),
        start(World{model.descriptor(), task.system, fences}, plan.properties),
        space(start, plan, task) {}

  Task task;
  explorer::SearchPlan plan;
  Monitor start;
  order::OrderSpace space;
};

/// With fences hidden. 0 if the space does not close.
inline std::size_t abstract_states(const AnyModel& model, const System& system) {
  const Searched searched{model, {.system = system}, Fences::hidden};
  return searched.space.why_open() ? 0 : searched.space.size();
}

}  // namespace ringcheck

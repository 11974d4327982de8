#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <algorithm>

#include <ringcheck/coordinator.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "properties/runs/catalogue.hpp"
#include "tests/explorer/erratic.hpp"
#include "tests/explorer/explored.hpp"
#include "tests/explorer/scrambled.hpp"
#include "tests/mutants/mutants.hpp"

// Random systems and protocols, for the tests that compare one engine with another.

namespace ringcheck {

/// Seeded, unless RC_PARAMS says otherwise. A failure prints the RC_PARAMS that replay it.
template <class Property>
void check_cases(const std::string& name, int cases, const Property& property) {
  setenv("RC_PARAMS", "seed=1", 0);
  rc::detail::TestParams params = rc::detail::configuration().testParams;
  params.maxSuccess = params.maxSuccess * cases / 100;
  const auto result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata{name, name}, params);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>())
      << message.str() << "\nReplay with RC_PARAMS=\"seed=" << params.seed << '"';
}

inline unsigned pick(unsigned least, unsigned most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}
inline bool rarely() { return pick(0, 3) == 3; }

inline System any_system() {
  System system{.nodes = pick(1, 3)};
  if (pick(0, 1) == 1) system.requests = pick(1, 2);
  if (pick(0, 1) == 0) return system;
  system.spares = rarely() ? 1 : 0;
  system.reorder = rarely();
  system.faults.crashes = pick(0, 2);
  system.faults.restarts = pick(0, system.faults.crashes);
  system.faults.false_suspicions = rarely() ? 1 : 0;
  system.faults.drops = rarely() ? 1 : 0;
  system.faults.duplicates = rarely() ? 1 : 0;
  return system;
}

inline AnyModel any_protocol() {
  if (pick(0, 1) == 0) return Model<Scrambled>{"scrambled", pick(0, 1'000'000)};
  static const std::vector<AnyModel> known = [] {
    std::vector<AnyModel> all{Model<Ring>{"ring"}, Model<RingOnDemand>{"ring-on-demand"},
                              Model<Coordinator>{"coordinator"},
                              Model<Coordinator>{"every-message", ClockRule::every_message}};
    for (const mutants::Mutant& mutant : mutants::all()) all.push_back(mutant.model);
    return all;
  }();
  return known[pick(0, rarely() ? static_cast<unsigned>(known.size() - 1) : 3)];
}

/// A protocol and a system to check it in.
struct Case {
  AnyModel model;
  System system;
};

/// Discards a case that starts beyond its bound, which is an error.
inline Case well_bounded(Case drawn) try {
  for_each_start(World{drawn.model.descriptor(), drawn.system}, {}, [](const auto&...) {});
  return drawn;
} catch (const InputError& error) {
  RC_DISCARD(error.what());
}

inline Case any_lock_case() {
  AnyModel model = any_protocol();
  return well_bounded({std::move(model), any_system()});
}

/// With actions, durable members, initial states and properties of its own, on any links.
inline Case any_general_case() {
  const unsigned seed = pick(0, 1'000'000);
  Case drawn{rarely() ? erratic_model<ErraticLock>(seed) : erratic_model<Erratic>(seed),
             any_system()};
  System& system = drawn.system;
  system.nodes = std::max<std::size_t>(system.nodes, 2) - system.spares;
  system.faults.crashes = std::min(system.faults.crashes, 1U);
  system.faults.restarts = std::min(system.faults.restarts, 1U);
  if (!drawn.model.descriptor().has_lock) system.requests.reset();
  if (pick(0, 2) > 0) return well_bounded(drawn);
  system.persistent = true;
  system.reorder = false;
  system.faults.drops = system.faults.duplicates = 0;
  return well_bounded(drawn);
}

/// With choices, roles, monitors, strong fairness and rebuilt nodes, on any links.
Case any_varied_case();
/// One node whose actions, of every fairness, are the edges of a random graph.
Case any_walk();

inline Fences fences_for(const System& system) {
  return system.requests ? Fences::counted : Fences::hidden;
}

inline const PropertyResult* result_named(const Judged& found, std::string_view name) {
  const auto result = std::ranges::find(found.properties, name, &PropertyResult::name);
  return result == found.properties.end() ? nullptr : &*result;
}

}  // namespace ringcheck

// The symbolic engine against the explorer, on shipped, mutated and senseless protocols.

#include "checker/symbolic/symbolic_engine.hpp"
#include "properties/runs/validation.hpp"
#include "tests/explorer/random_cases.hpp"

namespace ringcheck {
namespace {

#ifdef NDEBUG
constexpr int cases = 240;
constexpr std::uint64_t most_states = 1'500;
#else
constexpr int cases = 30;
constexpr std::uint64_t most_states = 300;
#endif

/// The whole space, if it is small.
std::optional<Explored> whole_space(const AnyModel& model, const System& system) {
  for (std::size_t depth = 4; depth < 100; depth += 1 + depth / 4) {
    Explored found = explore(model.descriptor(), {.system = system, .depth = depth});
    if (found.complete()) return found;
    if (found.states > most_states) break;
  }
  return std::nullopt;
}

void expect_agreement(const AnyModel& model, const System& system,
                      std::map<std::string, int>& seen) {
  const std::optional<Explored> listed = whole_space(model, system);
  RC_PRE(listed.has_value());
  const Judged found =
      judged(SymbolicEngine{}, model.descriptor(), {.system = system, .lockstep_steps = 50});
  RC_ASSERT(!found.discrepancy);
  const bool has_no_clock = model.name() == "scrambled" || model.name() == "erratic";
  // Hidden timestamps make a space of their own, which is the same only if no clock ticks.
  if (std::ranges::count(found.properties, Verdict::proved, &PropertyResult::verdict) == 0 &&
      (system.requests || has_no_clock)) {
    RC_ASSERT(found.states_exact.value() == std::to_string(listed->states));
    ++seen["counts"];
  }
  for (const PropertyResult& expected : listed->properties) {
    const Property property = property_named(expected.name, model.descriptor());
    const bool known = property.kind == Property::Kind::summary_invariant ||
                       property.kind == Property::Kind::contract || property.is_pairwise() ||
                       ((property.follows || property.is_over_labels()) &&
                        (property.is_liveness() ? listed->coverage.cut == 0 : !property.follows));
    const PropertyResult* result = result_named(found, expected.name);
    if (!known || (result == nullptr && !has_no_clock && !system.requests)) continue;
    if (result == nullptr) RC_FAIL("there is no verdict on " + expected.name);
    RC_LOG() << expected.name << ": " << name_of(expected.verdict) << ", "
             << name_of(result->verdict) << '\n';
    RC_ASSERT((result->verdict == Verdict::proved ? Verdict::holds : result->verdict) ==
              expected.verdict);
    if (!result->trace) continue;
    ++seen[result->trace->loop_start ? "loops" : expected.name];
    if (property.is_over_labels() && result->trace->loop_start) ++seen["loops over labels"];
    const Validation replayed = validate_trace(model.descriptor(), *result->trace);
    RC_ASSERT(!replayed.stuck_at &&
              replayed.violation(result->derived_from.value_or(result->name)) != nullptr);
  }
  for (const PropertyResult& result : found.properties) {
    const PropertyResult* expected = result_named(*listed, result.name);
    RC_ASSERT(!result.trace || (expected != nullptr && expected->trace));
  }
}

TEST(SymbolicAgainstTheExplorer, CountsAndVerdictsAgree) {
  std::map<std::string, int> seen;
  check_cases("agreement", cases, [&] {
    const AnyModel model = any_protocol();
    expect_agreement(model, any_system(), seen);
  });
  EXPECT_GE(seen["counts"], cases / 2);
  EXPECT_GE(seen.size(), cases > 100 ? 7U : 4U) << "too few properties were ever violated";
}

TEST(SymbolicAgainstTheExplorer, AgreesOnAnyModel) {
  std::map<std::string, int> seen;
  check_cases("models", cases, [&] {
    const auto [model, system] = any_general_case();
    if (!model.descriptor().state_bound) return expect_agreement(model, system, seen);
    RC_ASSERT(judged(SymbolicEngine{}, model.descriptor(), {.system = system}).properties.empty());
  });
  EXPECT_GE(seen["counts"], cases / 2);
  for (const char* const name :
       {"pairwise", "of-every-node", "eventually-counted", "leads-to-every-node"})
    EXPECT_GE(seen[name], cases / 30) << name;
  EXPECT_GE(seen["loops over labels"], cases / 60);
}

TEST(SymbolicAgainstTheExplorer, FairCyclesAgreeUnderFaults) {
  std::map<std::string, int> seen;
  check_cases("cycles", 120, [&] {
    const Model<Scrambled> restless{"scrambled", pick(0, 1'000'000), true};
    System system = any_system();
    system.requests.reset();
    expect_agreement(restless, system, seen);
  });
  EXPECT_GE(seen["loops"], cases / 30);
}

}  // namespace
}  // namespace ringcheck

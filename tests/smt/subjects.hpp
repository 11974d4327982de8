#pragma once

#include <cstdint>
#include <string_view>

#include <ringcheck/model.hpp>

#include "checker/solver/solver_engine.hpp"
#include "tests/explorer/judged.hpp"

// The protocols that the solver's tests check, and a short way to run it.

namespace ringcheck::smt::subjects {

[[nodiscard]] ProtocolDescriptor ring();
[[nodiscard]] ProtocolDescriptor on_demand();
[[nodiscard]] ProtocolDescriptor coordinator();
[[nodiscard]] ProtocolDescriptor coordinator_ticking_on_messages();

/// Ways to write a small coordinator, each of which could mislead a proof.
enum class Quirk : std::uint8_t {
  // These keep one token.
  none,
  reads_timestamp,
  compares_fences,
  ticks_in_a_loop,
  throws_at_spare_token,
  // These do not.
  starts_with_two,
  duplicates_past_its_bound,
  duplicates_by_late_timer,
  duplicates_at_one_clock_value,
  duplicates_by_uncompared_count,
  duplicates_by_global_count,
  takes_request_for_token_when_late,
};
[[nodiscard]] ProtocolDescriptor lender(Quirk quirk);

/// Checks one property, on runs of up to 30 steps.
[[nodiscard]] Judged solve(const ProtocolDescriptor& protocol, std::string_view property,
                           const System& system = {.nodes = 3});

}  // namespace ringcheck::smt::subjects

#pragma once

#include <cstdint>

#include <ringcheck/model.hpp>

// Variants of the shipped protocols that each break one rule of the view change.

namespace ringcheck::mutants {

/// The rules of the view change that look as if they could be simpler, numbered as in
/// docs/protocols.md.
enum class Trap : std::uint8_t {
  ignores_who_is_inside = 1,
  update_clears_token,
  drops_while_frozen,
  only_higher_epochs,
  listens_to_the_dead,
  announces_no_deaths,
  ring_only_in_update,
  leads_before_update,
  several_joiners,
  leaves_new_unanswered,
  plain_counter_fence,
  forgets_reported_request,
  no_epoch_check,
};

/// A shipped protocol that has fallen into `trap`: the coordinator for the one trap that needs a
/// queue, and the circulating ring for the rest.
[[nodiscard]] AnyModel trapped(Trap trap);

}  // namespace ringcheck::mutants

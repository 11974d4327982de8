#include "tests/mutants/mutants.hpp"

#include "properties/mutex/built_in.hpp"

namespace ringcheck::mutants {

std::vector<Mutant> all() {
  using namespace property;
  const System two{.nodes = 2};
  const System three{.nodes = 3};
  const System three_once{.nodes = 3, .requests = 1};
  return {
      {ring_duplicator(), mutual_exclusion, three_once, 12},
      {ring_duplicator(), single_token, three_once, 12},
      {on_demand_duplicator(), mutual_exclusion, three_once, 12},
      {on_demand_duplicator(), single_token, three_once, 12},
      {coordinator_duplicator(), mutual_exclusion, three_once},
      {coordinator_duplicator(), single_token, three_once},
      {ring_late_duplicator(), single_token, two, 600},
      {coordinator_late_duplicator(), single_token, two, 320},
      {ring_skipper(), starvation_freedom, three},
      {ring_skipper(), bounded_overtaking, three},
      {ring_skipper(), bounded_wait, three},
      {ring_skipper_once(), bounded_overtaking, three},
      {ring_skipper_once(), bounded_wait, three},
      {on_demand_skipper(), starvation_freedom, three},
      {coordinator_newest_first(), request_order, three_once},
      {coordinator_newest_first(), bounded_overtaking, three, 24},
      {coordinator_lowest_first(), starvation_freedom, three},
      {ring_loser(), token_conserved, three_once},
      {ring_dawdler(), bounded_wait, three},
      {ring_fence_reuser(), fence_order, three_once},
      {ring_fence_omitter(), fence_order, three_once},
      {ring_intruder(), handler_contract, three_once},
      {on_demand_forgetter(), deadlock_freedom, three_once},
      {coordinator_chatterer(), message_cost, three_once},
      {coordinator_report_forgetter(),
       deadlock_freedom,
       {.nodes = 3, .requests = 1, .faults = {.crashes = 1}}},
  };
}

}  // namespace ringcheck::mutants

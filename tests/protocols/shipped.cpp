#include "tests/protocols/shipped.hpp"

#include <algorithm>
#include <stdexcept>

#include <ringcheck/coordinator.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "impl/protocols/published/published.hpp"

namespace ringcheck::shipped {

AnyModel ring() { return Model<Ring>{"ring"}; }
AnyModel ring_on_demand() { return Model<RingOnDemand>{"ring-on-demand"}; }
AnyModel coordinator() { return Model<Coordinator>{"coordinator", ClockRule::requests}; }
AnyModel coordinator_ticking_on_every_message() {
  return Model<Coordinator>{"coordinator", ClockRule::every_message};
}

std::vector<AnyModel> all() { return {ring(), ring_on_demand(), coordinator()}; }

AnyModel named(std::string_view name) {
  for (const AnyModel& model :
       {ring(), ring_on_demand(), coordinator(), ring_as_published(), coordinator_as_published()}) {
    if (model.name() == name) return model;
  }
  throw std::invalid_argument("no protocol is called " + std::string{name});
}

Explored explored(const AnyModel& model, const System& system) {
  return explore(model.descriptor(), {.system = system});
}

PropertyResult result_of(const Explored& search, std::string_view property) {
  const auto found = std::ranges::find(search.properties, property, &PropertyResult::name);
  if (found != search.properties.end()) return *found;
  throw std::invalid_argument(std::string{property} + " was not checked");
}

std::vector<std::string> not_holding(const Explored& search) {
  std::vector<std::string> names;
  for (const PropertyResult& result : search.properties) {
    if (result.verdict != Verdict::holds) names.push_back(result.name);
  }
  return names;
}

}  // namespace ringcheck::shipped

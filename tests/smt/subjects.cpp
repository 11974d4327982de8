#include "tests/smt/subjects.hpp"

#include <ringcheck/coordinator.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

namespace ringcheck::smt::subjects {

ProtocolDescriptor ring() { return Model<Ring>{"ring"}.descriptor(); }
ProtocolDescriptor on_demand() { return Model<RingOnDemand>{"ring-on-demand"}.descriptor(); }
ProtocolDescriptor coordinator() {
  return Model<Coordinator>{"coordinator", ClockRule::requests}.descriptor();
}
ProtocolDescriptor coordinator_ticking_on_messages() {
  return Model<Coordinator>{"coordinator", ClockRule::every_message}.descriptor();
}

Judged solve(const ProtocolDescriptor& protocol, std::string_view property, const System& system) {
  return judged(SolverEngine{}, protocol,
                {.system = system, .depth = 30, .properties = {std::string{property}}});
}

}  // namespace ringcheck::smt::subjects

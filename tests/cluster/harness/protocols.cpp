#include <ringcheck/coordinator.hpp>
#include <ringcheck/model.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "tests/cluster/harness/cluster.hpp"

namespace ringcheck::sim {

const std::vector<const detail::ProtocolDescriptor*>& protocols() {
  static const Model<Ring> ring{"ring"};
  static const Model<RingOnDemand> on_demand{"ring-on-demand"};
  static const Model<Coordinator> coordinator{"coordinator"};
  static const std::vector all{&ring.descriptor(), &on_demand.descriptor(),
                               &coordinator.descriptor()};
  return all;
}

}  // namespace ringcheck::sim

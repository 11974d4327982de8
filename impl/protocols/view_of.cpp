#include <ringcheck/coordinator.hpp>
#include <ringcheck/detail/adapter.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

namespace ringcheck::detail {
namespace {

template <class P, class... Others>
const View* view_if_one_of(const AnyNode& node) {
  if (dynamic_cast<const NodeOf<P>*>(&node) != nullptr) {
    return &std::get<const View&>(NodeOf<P>::unwrap(node).ringcheck_fields());
  }
  if constexpr (sizeof...(Others) > 0) return view_if_one_of<Others...>(node);
  return nullptr;
}

}  // namespace

const View* view_of(const AnyNode& node) {
  return view_if_one_of<Ring, RingOnDemand, Coordinator>(node);
}

}  // namespace ringcheck::detail

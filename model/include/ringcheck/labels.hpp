#pragma once

#include <utility>

// Tests of a state that look at one node at a time. They go wherever a property takes a test of a
// `Snapshot`, and unlike those the symbolic engine can check them.

namespace ringcheck {

namespace detail {
template <class Label>
struct EveryNode {
  Label label;
};
template <class Label, class Test>
struct CountNodes {
  Label label;
  Test test;
};
}  // namespace detail

/// `label(const Node&)` is true of every node that is up. It may give a reason, as any test may.
template <class Label>
[[nodiscard]] detail::EveryNode<Label> every_node(Label label) {
  return {std::move(label)};
}

/// `test(count, nodes)` is true, where `count` of the `nodes` have `bool label(const Node&)`. A
/// crashed node is shown as `Snapshot::durable` does, if at all.
template <class Label, class Test>
[[nodiscard]] detail::CountNodes<Label, Test> count_nodes(Label label, Test test) {
  return {std::move(label), std::move(test)};
}

}  // namespace ringcheck

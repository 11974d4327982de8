#include <fmt/format.h>
#include <algorithm>
#include <ringcheck/detail/callables.hpp>

namespace ringcheck::detail {

const History& history_in(ClusterView all) {
  const History* const history = all.front().history;
  if (history == nullptr) throw std::logic_error("the monitors are not known");
  if (!history->error.empty()) throw std::runtime_error(history->error);
  return *history;
}

void watch_monitors(ProtocolDescriptor& protocol) {
  const std::string name = "monitors-run";
  if (std::ranges::count(protocol.conditions, name, &Condition::name) > 0) return;
  const auto test = [](ClusterView all) { return std::ignore = history_in(all), WhyFalse{}; };
  protocol.conditions.push_back({name, Condition::Kind::invariant, {test}});
}

StateTest test_of_every_node(std::function<WhyFalse(const AnyNode&)> label) {
  const auto lacks = [label = std::move(label)](const NodeView& it) {
    return it.node != nullptr ? label(*it.node) : std::nullopt;
  };
  // It asks every node, so that a label that throws does so in every engine.
  const auto why_false = [lacks](ClusterView all) {
    WhyFalse first;
    for (std::size_t node = 0; node < all.size(); ++node) {
      const WhyFalse reason = lacks(all[node]);
      if (!reason || first) continue;
      first = reason->empty() ? fmt::format("it is false of node {}", node)
                              : fmt::format("at node {}, {}", node, *reason);
    }
    return first;
  };
  return {why_false, NodeCount{[lacks](const NodeView& it) { return lacks(it).has_value(); },
                               [](std::size_t count, std::size_t) { return count == 0; }, 1}};
}

StateTest test_of_count(std::function<bool(const AnyNode&)> label, decltype(NodeCount::test) test,
                        std::optional<std::size_t> among) {
  if (among) test = [test, among](std::size_t count, std::size_t) { return test(count, *among); };
  const auto has = [label = std::move(label)](const NodeView& it) {
    return it.durable() != nullptr && label(*it.durable());
  };
  const auto why_false = [has, test, among](ClusterView all) {
    const auto count = static_cast<std::size_t>(std::ranges::count_if(all, has));
    return test(count, all.size())
               ? WhyFalse{}
               : fmt::format("the count is {} of {}", count, among.value_or(all.size()));
  };
  return {why_false, NodeCount{has, std::move(test), max_nodes}};
}

}  // namespace ringcheck::detail

#include "checker/symbolic/counts.hpp"

#include <map>

namespace ringcheck::symbolic {

Set Counts::throwing(Set set) const {
  const Set of_test = where_count_is({}, property_.own->of_state.count.value(), set);
  const std::optional<detail::NodeCount>& premise = property_.own->premise.count;
  return premise ? space_.diagrams.unite(of_test, where_count_is({}, *premise, set)) : of_test;
}

// No value stands for throwing.
Set Counts::where_count_is(std::optional<bool> value, const detail::NodeCount& count,
                           Set set) const {
  const Encoding& encoding = space_.encoding;
  const auto answer_of = [&](const auto& code) -> std::optional<bool> {
    try {
      return encoding.ask([&] { return UserCall{property_.name}.run(code); });
    } catch (const UserCodeError&) {
      return std::nullopt;
    }
  };
  std::map<std::pair<NodeId, Id>, std::optional<bool>> labels;
  const auto label_is = [&](std::optional<bool> wanted) {
    return [&, wanted](NodeId node, Id state) {
      const auto [known, is_new] = labels.try_emplace({node, state});
      if (!is_new) return known->second == wanted;
      const Inbox none;
      const NodeView view = view_of(encoding.state(node, state).process, none);
      return (known->second = answer_of([&] { return count.label(view); })) == wanted;
    };
  };
  const auto where_a_label_throws = [&](bool throws) {
    return where(space_.diagrams, encoding, set, label_is({}), 1,
                 [&](std::size_t sum) { return (sum > 0) == throws; });
  };
  const Set by_test =
      where(space_.diagrams, encoding, where_a_label_throws(false), label_is(true), count.cap,
            [&](std::size_t sum) {
              return answer_of([&] { return count.test(sum, encoding.system().slots()); }) == value;
            });
  return value ? by_test : space_.diagrams.unite(by_test, where_a_label_throws(true));
}

}  // namespace ringcheck::symbolic

#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <ringcheck/detail/roles.hpp>
#include <ringcheck/labels.hpp>
#include <ringcheck/snapshot.hpp>

// Erases the types of the tests, actions and initial states that a user gives a `Model`. One that
// does not fit gets a single error, which says what to write.

namespace ringcheck::detail {

/// A test answers with a `bool`, or with the reason why it is false. A plain text would count as
/// true, which is the opposite of what its author means.
template <class Test, class... Arguments>
concept TestOf =
    (std::is_invocable_r_v<bool, const Test&, Arguments...> &&
     !std::is_same_v<std::invoke_result_t<const Test&, Arguments...>, const char*>) ||
    std::is_same_v<std::invoke_result_t<const Test&, Arguments...>, std::optional<std::string>>;

template <class Test, class... Arguments>
WhyFalse why_false(const Test& test, Arguments&&... arguments) {
  auto answer = std::invoke(test, std::forward<Arguments>(arguments)...);
  if constexpr (std::is_same_v<decltype(answer), WhyFalse>) {
    return answer;
  } else {
    return answer ? WhyFalse{} : std::string{};
  }
}

template <class P, class Test>
StateTest state_test(ProtocolDescriptor& /*protocol*/, Test test) {
  constexpr bool fits = TestOf<Test, Snapshot<P>>;
  static_assert(fits,
                "a property must be callable as `bool(const ringcheck::Snapshot<Node>&)`, or "
                "return a std::optional<std::string> with the reason why it is false");
  if constexpr (fits) {
    return {
        [test = std::move(test)](ClusterView all) { return why_false(test, Snapshot<P>{all}); }};
  }
  return {};
}

/// The first node of which `label` is false gives the reason.
[[nodiscard]] StateTest test_of_every_node(std::function<WhyFalse(const AnyNode&)> label);
/// `among` is the number of nodes that can have the label, if that is not all.
[[nodiscard]] StateTest test_of_count(std::function<bool(const AnyNode&)> label,
                                      decltype(NodeCount::test) test,
                                      std::optional<std::size_t> among);

template <class P, class Label>
StateTest state_test(ProtocolDescriptor& /*protocol*/, EveryNode<Label> form) {
  using Node = ClassFor<P, Label>;
  constexpr bool fits = TestOf<Label, const Node&>;
  static_assert(fits, "every_node() takes a label that is callable as `bool(const Node&)`");
  if constexpr (fits) {
    return test_of_every_node([label = std::move(form.label)](const AnyNode& node) {
      return plays<P, Node>(node) ? why_false(label, NodeOf<Node>::unwrap(node)) : WhyFalse{};
    });
  }
  return {};
}

template <class P, class Label, class Test>
StateTest state_test(ProtocolDescriptor& protocol, CountNodes<Label, Test> form) {
  using Node = ClassFor<P, Label>;
  // A reason would count as true.
  constexpr bool fits =
      requires(const Label& label, const Test& test, const Node& node, std::size_t n) {
        { +std::invoke(label, node) } -> std::same_as<int>;
        { test(n, n) } -> std::same_as<bool>;
      };
  static_assert(fits,
                "count_nodes() takes a label that is callable as `bool(const Node&)`, and a test "
                "that is callable as `bool(std::size_t count, std::size_t nodes)`");
  if constexpr (fits) {
    return test_of_count(
        [label = std::move(form.label)](const AnyNode& node) -> bool {
          return plays<P, Node>(node) && std::invoke(label, NodeOf<Node>::unwrap(node));
        },
        std::move(form.test), nodes_of<P, Node>(protocol));
  }
  return {};
}

/// Adds an invariant that cannot be evaluated once a monitor has thrown, even if none is read.
void watch_monitors(ProtocolDescriptor& protocol);

/// Asks the model's monitor with that index.
template <class M>
StateTest monitor_test(std::size_t index) {
  return {[index](ClusterView all) {
    return static_cast<const MonitorOf<M>&>(*history_in(all).monitors[index]).value.why_wrong();
  }};
}

template <class P, class Test>
decltype(Condition::of_pair) pair_test(Test test) {
  using Node = ClassForPair<P, Test>;
  constexpr bool fits = TestOf<Test, const Node&, const Node&>;
  static_assert(fits, "a pairwise invariant must be callable as `bool(const Node&, const Node&)`");
  if constexpr (fits) {
    return [test = std::move(test)](const AnyNode& one, const AnyNode& other) {
      if (!plays<P, Node>(one) || !plays<P, Node>(other)) return WhyFalse{};
      return why_false(test, NodeOf<Node>::unwrap(one), NodeOf<Node>::unwrap(other));
    };
  }
  return {};
}

template <class P, class Test>
decltype(Condition::of_step) step_test(Test test) {
  constexpr bool fits = TestOf<Test, Snapshot<P>, Snapshot<P>>;
  static_assert(fits,
                "a step invariant must be callable as `bool(const ringcheck::Snapshot<Node>& "
                "before, const ringcheck::Snapshot<Node>& after)`");
  if constexpr (fits) {
    return [test = std::move(test)](ClusterView before, ClusterView after) {
      return why_false(test, Snapshot<P>{before}, Snapshot<P>{after});
    };
  }
  return {};
}

template <class Items>
using ItemOf = std::remove_cvref_t<decltype(*std::declval<const Items&>().begin())>;

template <class T>
concept ActionArgument = std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, NodeId>;
template <class T>
concept ActionArguments = Range<T> && ActionArgument<ItemOf<T>>;

template <ActionArgument T>
std::int64_t number_of(T argument) {
  if constexpr (std::is_same_v<T, NodeId>) {
    return static_cast<std::int64_t>(argument.index());
  } else {
    return static_cast<std::int64_t>(argument);
  }
}

template <ActionArgument T>
T argument_of(std::int32_t number) {
  if constexpr (std::is_same_v<T, NodeId>) {
    return NodeId{static_cast<std::size_t>(number)};
  } else {
    return static_cast<T>(number);
  }
}

/// It could be working on a copy of the node, and then its changes would be lost.
template <class Call, class P, class... Arguments>
concept TakesAnyNode =
    !std::is_member_pointer_v<Call> && std::is_invocable_v<const Call&, P&&, Arguments...>;

/// `Argument` is one type, or none.
template <class P, class... Argument, class Handler>
decltype(Action::run) action_handler(Handler handler) {
  constexpr bool fits = std::is_invocable_v<const Handler&, P&, Argument..., EffectsOf<P>&> &&
                        !std::is_invocable_v<const Handler&, P&, Argument..., EffectsOf<P>&&> &&
                        !TakesAnyNode<Handler, P, Argument..., EffectsOf<P>&>;
  static_assert(fits,
                "an action's handler must be a member `void (Effects<Message>& out)`, or `void "
                "(Argument, Effects<Message>& out)` if its guard returns arguments, or a function "
                "that takes a `Node&` first; mind each &");
  if constexpr (fits) {
    return [handler = std::move(handler)](AnyNode& any, std::int32_t number) {
      // The model outlives its nodes, so they can refer to its handler.
      return NodeOf<P>::change(any, [&handler, number](P& node) {
        static_cast<void>(number);
        EffectsOf<P> out;
        std::invoke(handler, node, argument_of<Argument>(number)..., out);
        return reaction_of(out);
      });
    };
  }
  return {};
}

template <class Call, class... Arguments>
using ResultOf = std::remove_cvref_t<std::invoke_result_t<const Call&, Arguments...>>;

template <class Classes, class Guard, class Handler>
Action action_of(std::string name, Action::Fairness fairness, Guard guard, Handler handler) {
  using P = ClassFor<Classes, Guard>;
  constexpr bool plain = requires { requires std::is_same_v<ResultOf<Guard, const P&>, bool>; };
  constexpr bool lists = requires { requires ActionArguments<ResultOf<Guard, const P&>>; };
  static_assert(plain || lists,
                "an action's guard must be a const member that returns a bool, or a NodeSet or "
                "container of its arguments: whole numbers, enumerators or NodeIds");
  Action action{std::move(name), fairness};
  if constexpr (plain) {
    action.arguments = [guard = std::move(guard)](const AnyNode& node) {
      const bool enabled = plays<Classes, P>(node) && std::invoke(guard, NodeOf<P>::unwrap(node));
      return std::vector<std::int64_t>(enabled ? 1 : 0);
    };
    action.run = action_handler<P>(std::move(handler));
  } else if constexpr (lists) {
    using Argument = ItemOf<ResultOf<Guard, const P&>>;
    action.arguments = [guard = std::move(guard)](const AnyNode& node) {
      std::vector<std::int64_t> numbers;
      if (!plays<Classes, P>(node)) return numbers;
      for (const Argument it : std::invoke(guard, NodeOf<P>::unwrap(node)))
        numbers.push_back(number_of(it));
      return numbers;
    };
    action.run = action_handler<P, Argument>(std::move(handler));
    action.show_argument = [](std::int32_t number) { return show(argument_of<Argument>(number)); };
    action.takes_node = std::is_same_v<Argument, NodeId>;
  }
  return action;
}

template <class Classes, class When, class Handler>
Action deadline_action(std::string name, When when, Handler handler) {
  using P = ClassFor<Classes, When>;
  constexpr bool fits = std::is_invocable_r_v<std::optional<Instant>, const When&, const P&>;
  static_assert(fits,
                "deadline() takes a member that is or returns an Instant, or an optional one");
  Action action{std::move(name), Action::Fairness::weak};
  if constexpr (fits) {
    action.deadline = [when = std::move(when)](const AnyNode& node) -> std::optional<Instant> {
      if (!plays<Classes, P>(node)) return std::nullopt;
      const std::optional<Instant> deadline = std::invoke(when, NodeOf<P>::unwrap(node));
      return deadline && TimeAccess::word(*deadline) == far_time ? std::nullopt : deadline;
    };
    action.arguments = [deadline = action.deadline](const AnyNode& node) {
      return std::vector<std::int64_t>(deadline(node) ? 1 : 0);
    };
    action.run = action_handler<P>(std::move(handler));
  }
  return action;
}

template <class Classes, class Test>
decltype(ProtocolDescriptor::outdated)::value_type outdated_test(Test test) {
  using Message = MessageIn<Classes>;
  using P = ClassFor<Classes, Test, NodeId, NodeId, Message>;
  constexpr bool fits =
      std::is_invocable_r_v<bool, const Test&, const P&, NodeId, NodeId, const Message&>;
  static_assert(fits,
                "outdated() takes a test that is callable as `bool(const Node&, NodeId from, "
                "NodeId to, const Message&)`");
  if constexpr (fits) {
    return [test = std::move(test)](const AnyNode& end, NodeId from, NodeId to,
                                    const AnyMessage& message) {
      return plays<Classes, P>(end) && std::invoke(test, NodeOf<P>::unwrap(end), from, to,
                                                   MessageOf<Message>::unwrap(message));
    };
  }
  return {};
}

template <class Classes, class Member>
std::function<void(AnyNode&, const AnyNode&)> member_copier(Member member) {
  using P = ClassFor<Classes, Member>;
  constexpr bool fits = requires(P& node) {
    requires std::is_member_object_pointer_v<Member>;
    node.*member = node.*member;
  };
  static_assert(
      fits,
      "durable() takes data members that can be copied, as in `durable(&Node::term, &Node::vote)`");
  if constexpr (fits) {
    return [member](AnyNode& to, const AnyNode& from) {
      if (!plays<Classes, P>(to)) return;
      NodeOf<P>::change(to, [member, value = NodeOf<P>::unwrap(from).*member](P& node) {
        node.*member = value;
        return true;
      });
    };
  }
  return {};
}

template <class Classes, class SetUp, class Item>
concept SetsUp = std::is_invocable_v<const SetUp&, ClassFor<Classes, SetUp, Item>&, const Item&> &&
                 !TakesAnyNode<SetUp, ClassFor<Classes, SetUp, Item>, const Item&>;

template <class Classes, class List, class SetUp>
decltype(ProtocolDescriptor::initial_states) initial_states_of(List list, SetUp set_up) {
  constexpr bool fits =
      requires { requires SetsUp<Classes, SetUp, ItemOf<ResultOf<List, std::size_t>>>; };
  static_assert(fits,
                "initial_states() takes a function `std::vector<Choice>(std::size_t nodes)`, and a "
                "member `void (const Choice&)` or a function that takes a `Node&` first");
  if constexpr (fits) {
    return [list = std::move(list), set_up = std::move(set_up)](std::size_t nodes) {
      using Item = ItemOf<ResultOf<List, std::size_t>>;
      using P = ClassFor<Classes, SetUp, Item>;
      std::vector<InitialState> states;
      for (const Item& item : std::invoke(list, nodes)) {
        const auto change = [set_up, item](P& node) {
          return std::invoke(set_up, node, item), true;
        };
        states.push_back({show(item), [change](AnyNode& node) {
                            if (plays<Classes, P>(node)) NodeOf<P>::change(node, change);
                          }});
      }
      return states;
    };
  }
  return {};
}

}  // namespace ringcheck::detail

#pragma once

#include <memory>
#include <string>
#include <utility>

#include <ringcheck/detail/callables.hpp>
#include <ringcheck/detail/describe.hpp>
#include <ringcheck/detail/diagnose.hpp>
#include <ringcheck/handler.hpp>
#include <ringcheck/protocol.hpp>
#include <ringcheck/snapshot.hpp>

// `Model` gives a protocol a name, its settings, its actions and properties of its own. The
// checker, the tests and the lock all take one.

namespace ringcheck {

/// A protocol of any type, ready to be checked or run as a lock. Make one with `Model`.
class AnyModel {
 public:
  [[nodiscard]] const std::string& name() const { return descriptor_.name; }
  /// For ringcheck's own use; what it returns may change in any release.
  [[nodiscard]] const detail::ProtocolDescriptor& descriptor() const { return descriptor_; }

 protected:
  explicit AnyModel(detail::ProtocolDescriptor descriptor) : descriptor_(std::move(descriptor)) {}
  [[nodiscard]] detail::ProtocolDescriptor& parts() { return descriptor_; }

 private:
  detail::ProtocolDescriptor descriptor_;
};

/// The protocol `P` under a name. Each node is made as `P(setup, settings...)`.
template <class P>
class Model : public AnyModel {
 public:
  template <class... Settings>
  explicit Model(std::string name, Settings... settings) : AnyModel({}) {
    parts().name = std::move(name);
    if constexpr (detail::diagnose<Settings...>(detail::classes_of<P>))
      classes_ = detail::describe<P>(parts(), detail::classes_of<P>, settings...);
  }

  /// Gives one class of `Roles` its name and its number of nodes. Ids go in the order of the calls.
  template <class Class>
  Model& role(std::string name, std::size_t count) {
    if constexpr (detail::diagnose_role<P, Class>())
      detail::add_role(parts(), classes_, detail::index_among<Class>(detail::classes_of<P>),
                       std::move(name), count);
    return *this;
  }
  /// No node of another class crashes. Call it after `role`.
  template <class... Classes>
  Model& only_crashing() {
    if constexpr ((detail::diagnose_role<P, Classes>() && ...))
      detail::limit_crashes(parts(), {detail::index_among<Classes>(detail::classes_of<P>)...});
    return *this;
  }
  /// What the command line checks when no flag says otherwise.
  Model& defaults(const Defaults& values) {
    parts().defaults = values;
    return *this;
  }

  // What a node may do. A guard, a handler or `set_up` is a member of `P`, or a function that takes
  // the node first.

  /// Adds a step that a node may take whenever `bool guard() const` is true, by running
  /// `handler(out)`. A guard may return arguments instead, and then each gives a step that runs
  /// `handler(argument, out)`.
  template <class Guard, class Handler>
  Model& action(std::string name, Guard guard, Handler handler) {
    return with(std::move(name), Fairness::none, std::move(guard), std::move(handler));
  }
  /// As `action`, but liveness may rely on it: a step that stays possible is taken in the end.
  template <class Guard, class Handler>
  Model& fair_action(std::string name, Guard guard, Handler handler) {
    return with(std::move(name), Fairness::weak, std::move(guard), std::move(handler));
  }
  /// As `fair_action`, but it is enough that the step is possible again and again.
  template <class Guard, class Handler>
  Model& strongly_fair_action(std::string name, Guard guard, Handler handler) {
    return with(std::move(name), Fairness::strong, std::move(guard), std::move(handler));
  }
  /// These data members keep their values through a crash and a restart.
  template <class... Members>
  Model& durable(Members... members) {
    (parts().durable.push_back(detail::member_copier<P>(members)), ...);
    return *this;
  }
  /// A run begins with any one of the choices in `list(nodes)`. Each of the first nodes gets it
  /// through `set_up(choice)`, before its `start` handler. A model has one such list.
  template <class List, class SetUp>
  Model& initial_states(List list, SetUp set_up) {
    ++parts().lists_of_initial_states;
    parts().initial_states = detail::initial_states_of<P>(std::move(list), std::move(set_up));
    return *this;
  }
  /// Lets that many nodes be inside at once, and that many tokens exist.
  Model& at_most_inside(unsigned nodes) {
    parts().most_inside = nodes;
    return *this;
  }

  // Time. See docs/time.md.

  /// Gives each node a clock, which its handlers read with `now()`.
  Model& timed(const Timing& timing) {
    parts().timing = timing;
    return *this;
  }
  /// Adds an action that is possible once the node's clock reads `when`, which is a member that is
  /// or returns an `Instant`, or an optional one.
  template <class When, class Handler>
  Model& deadline(std::string name, When when, Handler handler) {
    parts().actions.push_back(
        detail::deadline_action<P>(std::move(name), std::move(when), std::move(handler)));
    return *this;
  }
  /// A link of a timed model loses a message as soon as `test(node, from, to, message)` is true of
  /// its sender or its receiver.
  template <class Test>
  Model& outdated(Test test) {
    parts().outdated.push_back(detail::outdated_test<P>(std::move(test)));
    return *this;
  }

  // Properties. Unless said otherwise, a test takes a `const Snapshot<P>&`. It returns a `bool`, or
  // a `std::optional<std::string>` that is empty if it is true and says why if it is false.
  // `every_node` and `count_nodes` make such tests too.

  /// `test` is true in every state.
  template <class Test>
  Model& invariant(std::string name, Test test) {
    return with(
        {std::move(name), Kind::invariant, detail::state_test<P>(parts(), std::move(test))});
  }
  /// `test(const P&, const P&)` is true of every two nodes, in either order, in every state. A
  /// crashed one is shown as `Snapshot::durable` does, if at all.
  template <class Test>
  Model& pairwise_invariant(std::string name, Test test) {
    with({std::move(name), Kind::pairwise, {}, {}, detail::pair_test<P>(std::move(test))});
    parts().conditions.back().has_no_pair =
        detail::nodes_of<P, detail::ClassForPair<P, Test>>(parts()) == 1U;
    return *this;
  }
  /// `test(before, after)` is true of the two snapshots around every step.
  template <class Test>
  Model& step_invariant(std::string name, Test test) {
    return with({std::move(name), Kind::step, {}, {}, {}, detail::step_test<P>(std::move(test))});
  }
  /// `test` is true in some state.
  template <class Test>
  Model& reachable(std::string name, Test test) {
    return with(
        {std::move(name), Kind::reachable, detail::state_test<P>(parts(), std::move(test))});
  }
  /// Every fair run comes to a state in which `goal` is true. After a fault it does so again
  /// whenever the goal is false.
  template <class Goal>
  Model& eventually(std::string name, Goal goal) {
    return with(
        {std::move(name), Kind::eventually, detail::state_test<P>(parts(), std::move(goal))});
  }
  /// Whenever `premise` is true in a fair run, `goal` is true then or later.
  template <class Premise, class Goal>
  Model& leads_to(std::string name, Premise premise, Goal goal) {
    return with({std::move(name), Kind::leads_to, detail::state_test<P>(parts(), std::move(goal)),
                 detail::state_test<P>(parts(), std::move(premise))});
  }

  /// Shows it each event that a handler emits, if that is one of its `Event`s. Properties read it
  /// through `Snapshot::monitor`.
  template <class M>
  Model& monitor(M initial) {
    if constexpr (detail::diagnose_monitor<M>()) {
      parts().history.monitors.push_back(
          std::make_shared<detail::MonitorOf<M>>(std::move(initial)));
      detail::watch_monitors(parts());
    }
    return *this;
  }
  /// The same, with an invariant: its `why_wrong()` gives no reason.
  template <class M>
  Model& monitor(std::string name, M initial) {
    constexpr bool judges = requires(const M& it) {
      { it.why_wrong() } -> std::same_as<detail::WhyFalse>;
    };
    static_assert(judges,
                  "a monitor with a name needs `std::optional<std::string> why_wrong() const`");
    if constexpr (judges) {
      if constexpr (detail::diagnose_monitor<M>()) {
        const std::size_t index = parts().history.monitors.size();
        with({std::move(name), Kind::invariant, detail::monitor_test<M>(index)});
        parts().conditions.back().monitor = index;
        parts().history.monitors.push_back(
            std::make_shared<detail::MonitorOf<M>>(std::move(initial)));
      }
    }
    return *this;
  }

  /// A state in which `test` is false is checked, but no run goes on from it. It is the hook
  /// `within_bound()` for the whole state, links included.
  template <class Test>
  Model& within_bound(Test test) {
    detail::StateTest next = detail::state_test<P>(parts(), std::move(test));
    parts().state_bound = {[first = parts().state_bound, next](detail::ClusterView all) {
      return first && first(all) ? detail::WhyFalse{""} : next(all);
    }};
    return *this;
  }

 private:
  using Kind = detail::Condition::Kind;
  using Fairness = detail::Action::Fairness;

  Model& with(detail::Condition condition) {
    parts().conditions.push_back(std::move(condition));
    return *this;
  }

  template <class Guard, class Handler>
  Model& with(std::string name, Fairness fairness, Guard guard, Handler handler) {
    parts().actions.push_back(
        detail::action_of<P>(std::move(name), fairness, std::move(guard), std::move(handler)));
    return *this;
  }

  /// By class.
  std::vector<detail::ClassParts> classes_;
};

}  // namespace ringcheck

#pragma once

#include <memory>
#include <string>
#include <utility>

#include <ringcheck/detail/adapter.hpp>
#include <ringcheck/detail/callables.hpp>
#include <ringcheck/detail/diagnose.hpp>
#include <ringcheck/detail/opaque_fields.hpp>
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
  explicit Model(std::string name, Settings... settings)
      : AnyModel(checked_descriptor(std::move(name), std::move(settings)...)) {}

  // What a node may do. A guard, a handler or `set_up` is a member of `P`, or a function that takes
  // the node first.

  /// Adds a step that a node may take whenever `bool guard() const` is true, by running
  /// `handler(out)`. A guard may return arguments instead, and then each gives a step that runs
  /// `handler(argument, out)`.
  template <class Guard, class Handler>
  Model& action(std::string name, Guard guard, Handler handler) {
    parts().actions.push_back(
        detail::action_of<P>(std::move(name), false, std::move(guard), std::move(handler)));
    return *this;
  }
  /// As `action`, but liveness may rely on it: a step that stays possible is taken in the end.
  template <class Guard, class Handler>
  Model& fair_action(std::string name, Guard guard, Handler handler) {
    parts().actions.push_back(
        detail::action_of<P>(std::move(name), true, std::move(guard), std::move(handler)));
    return *this;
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

  // Properties. Unless said otherwise, a test takes a `const Snapshot<P>&`. It returns a `bool`, or
  // a `std::optional<std::string>` that is empty if it is true and says why if it is false.
  // `every_node` and `count_nodes` make such tests too.

  /// `test` is true in every state.
  template <class Test>
  Model& invariant(std::string name, Test test) {
    return with({std::move(name), Kind::invariant, detail::state_test<P>(std::move(test))});
  }
  /// `test(const P&, const P&)` is true of every two nodes, in either order, in every state. A
  /// crashed one is shown as `Snapshot::durable` does, if at all.
  template <class Test>
  Model& pairwise_invariant(std::string name, Test test) {
    return with({std::move(name), Kind::pairwise, {}, {}, detail::pair_test<P>(std::move(test))});
  }
  /// `test(before, after)` is true of the two snapshots around every step.
  template <class Test>
  Model& step_invariant(std::string name, Test test) {
    return with({std::move(name), Kind::step, {}, {}, {}, detail::step_test<P>(std::move(test))});
  }
  /// `test` is true in some state.
  template <class Test>
  Model& reachable(std::string name, Test test) {
    return with({std::move(name), Kind::reachable, detail::state_test<P>(std::move(test))});
  }
  /// Every fair run comes to a state in which `goal` is true. After a fault it does so again
  /// whenever the goal is false.
  template <class Goal>
  Model& eventually(std::string name, Goal goal) {
    return with({std::move(name), Kind::eventually, detail::state_test<P>(std::move(goal))});
  }
  /// Whenever `premise` is true in a fair run, `goal` is true then or later.
  template <class Premise, class Goal>
  Model& leads_to(std::string name, Premise premise, Goal goal) {
    return with({std::move(name), Kind::leads_to, detail::state_test<P>(std::move(goal)),
                 detail::state_test<P>(std::move(premise))});
  }

  /// A state in which `test` is false is checked, but no run goes on from it. It is the hook
  /// `within_bound()` for the whole state, links included.
  template <class Test>
  Model& within_bound(Test test) {
    detail::StateTest next = detail::state_test<P>(std::move(test));
    parts().state_bound = {[first = parts().state_bound, next](detail::ClusterView all) {
      return first && first(all) ? detail::WhyFalse{""} : next(all);
    }};
    return *this;
  }

 private:
  using Kind = detail::Condition::Kind;

  Model& with(detail::Condition condition) {
    parts().conditions.push_back(std::move(condition));
    return *this;
  }

  template <class... Bodies>
  static void list_messages(detail::ProtocolDescriptor& descriptor,
                            const std::variant<Bodies...>* /*tag*/) {
    descriptor.message_names = {detail::name_of<Bodies>()...};
    descriptor.for_recovery = {detail::MarkedRecovery<Bodies>...};
    descriptor.announces_view = {detail::MarkedAnnouncement<Bodies>...};
    descriptor.sends_token = detail::HasGainsToken<P> || (detail::MarkedToken<Bodies> || ...);
  }

  template <class... Settings>
  static detail::ProtocolDescriptor checked_descriptor(std::string name, Settings... settings) {
    if constexpr (detail::diagnose<P, Settings...>()) {
      return descriptor_of(std::move(name), std::move(settings)...);
    } else {
      return {};
    }
  }

  template <class... Settings>
  static detail::ProtocolDescriptor descriptor_of(std::string name, Settings... settings) {
    using Message = typename P::Message;
    detail::ProtocolDescriptor descriptor;
    descriptor.name = std::move(name);
    list_messages(descriptor, static_cast<const Message*>(nullptr));
    descriptor.private_hooks = detail::private_hooks<P>(static_cast<const Message*>(nullptr));
    descriptor.opaque_fields = detail::OpaqueFields::of<P, Message>();
    descriptor.has_lock = detail::Requests<P>;
    descriptor.has_start = detail::HasStart<P>;
    descriptor.has_bound = detail::HasWithinBound<P>;
    descriptor.has_token = detail::HasHoldsToken<P>;
    descriptor.has_timer = detail::HasTimer<P>;
    descriptor.has_queue = detail::HasQueuedTickets<P>;
    descriptor.recovers = detail::HasPeerDown<P>;
    if constexpr (detail::HasRingView<P>) {
      descriptor.ring_view = [](const detail::AnyNode& node) -> RingView {
        return detail::NodeOf<P>::unwrap(node).ring_view();
      };
    }
    descriptor.make = [settings...](const Setup& setup) {
      return std::make_shared<detail::NodeOf<P>>(P(setup, settings...));
    };
    descriptor.decode = [](std::size_t kind, const detail::Value& fields,
                           std::size_t nodes) -> detail::MessagePtr {
      if (kind >= std::variant_size_v<Message>) throw detail::DecodeError("no such message");
      return std::make_shared<detail::MessageOf<Message>>(
          detail::Decoder{nodes}.read_alternative<Message>(kind, fields));
    };
    descriptor.claims = []([[maybe_unused]] std::size_t nodes) -> Claims {
      if constexpr (detail::HasClaims<P>) return P::claims(nodes);
      return {};
    };
    if constexpr (detail::HasRegistered<P>) {
      descriptor.registered = [](detail::ClusterView all) {
        return P::registered(Snapshot<P>{all});
      };
    }
    return descriptor;
  }
};

}  // namespace ringcheck

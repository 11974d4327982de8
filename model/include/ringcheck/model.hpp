#pragma once

#include <memory>
#include <string>
#include <utility>

#include <ringcheck/detail/adapter.hpp>
#include <ringcheck/detail/diagnose.hpp>
#include <ringcheck/detail/opaque_fields.hpp>
#include <ringcheck/protocol.hpp>
#include <ringcheck/snapshot.hpp>

// `Model` gives a protocol a name, its settings and properties of its own. The checker, the tests
// and the lock all take one.

namespace ringcheck {

/// A protocol of any type, ready to be checked or run as a lock. Make one with `Model`.
class AnyModel {
 public:
  [[nodiscard]] const std::string& name() const { return descriptor_.name; }
  /// For ringcheck's own use; what it returns may change in any release.
  [[nodiscard]] const detail::ProtocolDescriptor& descriptor() const { return descriptor_; }

 protected:
  explicit AnyModel(detail::ProtocolDescriptor descriptor) : descriptor_(std::move(descriptor)) {}
  void add(detail::Condition condition) { descriptor_.conditions.push_back(std::move(condition)); }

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

  /// Adds a property: `test(const Snapshot<P>&)` is true in every state.
  template <class Test>
  Model& invariant(std::string name, Test test) {
    return with(std::move(name), detail::Condition::Kind::invariant, std::move(test));
  }
  /// Adds a property: `test(const Snapshot<P>&)` is true in some state.
  template <class Test>
  Model& reachable(std::string name, Test test) {
    return with(std::move(name), detail::Condition::Kind::reachable, std::move(test));
  }

 private:
  template <class Test>
  Model& with(std::string name, detail::Condition::Kind kind, Test test) {
    constexpr bool fits = std::is_invocable_r_v<bool, const Test&, Snapshot<P>>;
    static_assert(fits, "a property must be callable as `bool(const ringcheck::Snapshot<Node>&)`");
    if constexpr (fits) {
      add({std::move(name), kind, [test = std::move(test)](detail::ClusterView all) -> bool {
             return test(Snapshot<P>{all});
           }});
    }
    return *this;
  }

  template <class... Bodies>
  static void list_messages(detail::ProtocolDescriptor& descriptor,
                            const std::variant<Bodies...>* /*tag*/) {
    descriptor.message_names = {detail::name_of<Bodies>()...};
    descriptor.for_recovery = {detail::MarkedRecovery<Bodies>...};
    descriptor.announces_view = {detail::MarkedAnnouncement<Bodies>...};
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
    descriptor.has_start = detail::HasStart<P>;
    descriptor.has_bound = detail::HasWithinBound<P>;
    descriptor.has_token = detail::HasHoldsToken<P>;
    descriptor.has_timer = detail::HasTimer<P>;
    descriptor.has_queue = detail::HasQueuedTickets<P>;
    descriptor.recovers = detail::HasPeerDown<P>;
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

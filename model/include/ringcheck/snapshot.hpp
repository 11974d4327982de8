#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <ringcheck/detail/roles.hpp>
#include <ringcheck/protocol.hpp>
#include <stdexcept>
#include <string>
#include <tuple>

// What a protocol's own properties, and its `registered` hook, are shown of a state.

namespace ringcheck {

/// All nodes and links at one instant, for predicates over the whole cluster. It is valid only
/// during the call that it is passed to. An id that is not among `nodes()` throws
/// `std::out_of_range`.
template <class P>
class Snapshot {
 public:
  explicit Snapshot(detail::ClusterView views) : nodes_(views) {}

  /// Every configured node, up or down.
  [[nodiscard]] NodeSet nodes() const { return NodeSet::first(nodes_.size()); }
  /// With roles, those of one class that are up.
  template <class Class>
  [[nodiscard]] NodeSet nodes() const {
    NodeSet found;
    for (const NodeId id : nodes()) {
      if (at(id).node != nullptr && as<Class>(id, at(id).node) != nullptr) found.insert(id);
    }
    return found;
  }
  /// Null while the node is down, and if it is of another class.
  template <class Class = P>
  [[nodiscard]] const Class* node(NodeId id) const {
    return as<Class>(id, at(id).node);
  }
  /// For reading durable members: the node, or while it is down, what a restart would begin with.
  /// Null for a spare that has not started, and for a crashed node that has no durable member.
  template <class Class = P>
  [[nodiscard]] const Class* durable(NodeId id) const {
    return as<Class>(id, at(id).durable());
  }
  /// The model's monitor of that class, after all events so far.
  template <class M>
  [[nodiscard]] const M& monitor() const {
    for (const detail::MonitorPtr& it : detail::history_in(nodes_).monitors) {
      if (const auto* found = dynamic_cast<const detail::MonitorOf<M>*>(it.get()))
        return found->value;
    }
    throw std::logic_error("the model has no " + detail::name_of<M>() + "; give one to monitor()");
  }
  /// What the node's clock reads. Throws `std::logic_error` if it is down, or has no clock.
  [[nodiscard]] Instant now(NodeId id) const {
    if (const std::optional<Instant>& reading = at(id).now) return *reading;
    throw std::logic_error(
        "it reads the clock of a node that is down, or of a model that is not timed()");
  }
  [[nodiscard]] Phase phase(NodeId id) const { return at(id).phase; }
  /// Whether the node holds a valid token or has one in flight to it.
  [[nodiscard]] bool token_at(NodeId id) const {
    const detail::NodeView& view = links_to(id);
    if (view.node == nullptr) return false;
    for (const detail::Envelope& envelope : *view.inbox) {
      if (view.node->gains_token(envelope.from, *envelope.message)) return true;
    }
    return view.node->holds_token();
  }
  /// The messages on one link, oldest first if it keeps their order.
  [[nodiscard]] auto in_flight(NodeId from, NodeId to) const {
    using Message = detail::MessageIn<P>;
    std::ignore = at(from);
    std::vector<Message> messages;
    for (const detail::Envelope& envelope : *links_to(to).inbox) {
      if (envelope.from.node != from) continue;
      messages.push_back(detail::MessageOf<Message>::unwrap(*envelope.message));
    }
    return messages;
  }

 private:
  template <class Class>
  static const Class* as(NodeId id, const detail::AnyNode* any) {
    if (any == nullptr) detail::node_found_down = id;
    if constexpr (detail::has_roles<P> || !std::is_same_v<Class, P>) {
      if constexpr (detail::diagnose_role<P, Class>()) {
        if (any != nullptr && detail::plays<P, Class>(*any))
          return &detail::NodeOf<Class>::unwrap(*any);
      }
      return nullptr;
    } else {
      return any == nullptr ? nullptr : &detail::NodeOf<P>::unwrap(*any);
    }
  }
  [[nodiscard]] const detail::NodeView& at(NodeId id) const {
    if (id.index() < nodes_.size()) return nodes_[id.index()];
    throw std::out_of_range("it asks about node " + std::to_string(id.index()) +
                            ", but the ids end at " + std::to_string(nodes_.size() - 1));
  }
  /// All that depends on links is read through this, since the reduced search must know of it.
  [[nodiscard]] const detail::NodeView& links_to(NodeId id) const {
    const detail::NodeView& view = at(id);
    if (view.links_read != nullptr) *view.links_read = true;
    // A test must not go on with links that are not the real ones.
    if (view.inbox == nullptr) throw std::logic_error("the links are not known");
    return view;
  }

  detail::ClusterView nodes_;
};

}  // namespace ringcheck

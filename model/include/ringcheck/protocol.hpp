#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <ringcheck/counters.hpp>
#include <ringcheck/ids.hpp>

// All that a protocol's own code needs: what a node is told when it is made, the effects that its
// handlers can have, and the bounds that it can claim.

namespace ringcheck::detail {
struct PrivateAccess;
}

/// Lists the data members of a node, a message or a part of one, after their declarations. Reports
/// show them, and the lock sends them. It leaves the class in its `public` section.
#define RINGCHECK_FIELDS(...)                                                  \
 public:                                                                       \
  friend struct ::ringcheck::detail::PrivateAccess;                            \
  static constexpr std::string_view ringcheck_names() { return #__VA_ARGS__; } \
  auto ringcheck_fields() { return std::tie(__VA_ARGS__); }                    \
  auto ringcheck_fields() const { return std::tie(__VA_ARGS__); }

namespace ringcheck {

/// Where a node's application stands. Requests, entries and releases move it.
enum class Phase : std::uint8_t { idle, waiting, inside };

/// Where a node stands with the others, in a protocol that recovers from crashes.
enum class Standing : std::uint8_t { joining, frozen, active };

/// The members of the ring as one node sees them. It is valid until the node's next handler runs.
struct RingView {
  Epoch epoch{};
  std::span<const Peer> members{};  ///< The first is the leader.
};

/// What a node is told when it is made.
struct Setup {
  Peer self;
  /// How many nodes are configured, spares included. Every `NodeId` is below it.
  std::size_t nodes = 1;
  /// The nodes that start together, in ring order. Empty for one that restarts or joins later.
  std::vector<Peer> founders;
  /// In a model of `Roles`, the nodes of each class, in the order of the classes.
  std::vector<NodeSet> roles{};

  /// The setup of node `self` when all `nodes` start together.
  [[nodiscard]] static Setup founding(NodeId self, std::size_t nodes) {
    Setup setup{Peer{self}, nodes, {}};
    for (const NodeId node : NodeSet::first(nodes)) setup.founders.push_back(Peer{node});
    return setup;
  }
  [[nodiscard]] NodeSet others() const { return NodeSet::first(nodes).without(self); }
  /// True on exactly one node, once: the one that should start with the token.
  [[nodiscard]] bool first() const { return !founders.empty() && founders.front() == self; }
};

/// What a model is checked with when no flag says otherwise. Each means what its flag does.
struct Defaults {
  std::size_t nodes = 4;
  unsigned crashes = 0;
  unsigned restarts = 0;
  std::string links = "fifo";
  unsigned capacity = 2;
  std::string engine{};  ///< If it is empty, all run as needed.
};

/// A protocol whose nodes are of several classes, which share one `Message`. It is only a name for
/// `Model` and `Snapshot`.
template <class First, class... Others>
struct Roles {};

/// A queued request. The least one is next.
struct Ticket {
  Timestamp timestamp;
  NodeId node;
  std::strong_ordering operator<=>(const Ticket& other) const {
    const bool hidden = detail::timestamps_hidden();
    if (hidden) detail::active_abstraction->ticket_nodes = {node.index(), other.node.index()};
    const std::strong_ordering order = timestamp <=> other.timestamp;
    if (hidden) detail::active_abstraction->ticket_nodes.reset();
    return std::is_neq(order) ? order : node <=> other.node;
  }
  bool operator==(const Ticket&) const = default;
};

/// The longest wait, as a sum of multiples of three delays.
struct WaitBound {
  unsigned deliveries = 0;  ///< times d, the longest that a message is in flight
  unsigned sections = 0;    ///< times c, the longest critical section
  unsigned holds = 0;       ///< times h, the longest that an armed timer takes to fire
};

/// The bounds that a protocol states for itself. The checker tests each one that is set.
struct Claims {
  std::optional<unsigned> overtaking{};
  std::optional<unsigned> messages_per_request{};
  std::optional<WaitBound> wait{};
};

/// Collects what one handler run does to the outside.
template <class Message>
class Effects {
 public:
  struct Send {
    NodeId to;
    std::optional<Incarnation> incarnation;  ///< If set, no other life of `to` may receive it.
    Message message;
  };

  void send(NodeId to, Message message) { sends_.push_back({to, {}, std::move(message)}); }
  void send(Peer to, Message message) {
    sends_.push_back({to.node, to.incarnation, std::move(message)});
  }
  void send(NodeSet to, const Message& message) {
    for (const NodeId node : to) send(node, message);
  }
  /// Lets the waiting application into the critical section.
  void enter(std::optional<Fence> fence = {}) {
    ++entries_;
    fence_ = fence;
  }
  /// Says that this run took `ticket` from the queue and granted it, for `request-order`.
  void serve(Ticket ticket) { served_.push_back(ticket); }

  [[nodiscard]] const std::vector<Send>& sends() const { return sends_; }
  [[nodiscard]] unsigned entries() const { return entries_; }
  [[nodiscard]] const std::optional<Fence>& fence() const { return fence_; }
  [[nodiscard]] const std::vector<Ticket>& served() const { return served_; }

 private:
  std::vector<Send> sends_;
  unsigned entries_ = 0;
  std::optional<Fence> fence_;
  std::vector<Ticket> served_;
};

namespace detail {

template <class P>
using EffectsOf = Effects<typename P::Message>;

template <class T>
inline constexpr bool is_variant = false;
template <class... Bodies>
inline constexpr bool is_variant<std::variant<Bodies...>> = true;

template <class P, class Body>
concept Receives = requires(P node, Peer from, const Body& body, EffectsOf<P>& out) {
  node.receive(from, body, out);
};

template <class P, class Message = typename P::Message>
inline constexpr bool receives_all = false;
template <class P, class... Bodies>
inline constexpr bool receives_all<P, std::variant<Bodies...>> = (Receives<P, Bodies> && ...);

}  // namespace detail

/// One node of a message-passing protocol: a copyable, ordered value whose handlers read nothing
/// but the node and their arguments. docs/protocol-interface.md lists the optional hooks, such as
/// `request` and `release`, which make it a lock.
template <class P>
concept Protocol =
    std::copyable<P> && std::three_way_comparable<P> && detail::is_variant<typename P::Message> &&
    std::three_way_comparable<typename P::Message> && detail::receives_all<P>;

/// Hands `message` to the one of `node`'s handlers that takes it.
template <Protocol P>
void deliver(P& node, Peer from, const typename P::Message& message, detail::EffectsOf<P>& out) {
  std::visit([&](const auto& body) { node.receive(from, body, out); }, message);
}

}  // namespace ringcheck

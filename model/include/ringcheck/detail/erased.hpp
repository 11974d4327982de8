#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <ringcheck/detail/value.hpp>
#include <ringcheck/protocol.hpp>
#include <ringcheck/time.hpp>

// A protocol with its types erased. The explorer, the solver checks and the lock see only these,
// so each is compiled once and all drive the same handlers.

namespace ringcheck::detail {

class AnyMessage {
 public:
  virtual ~AnyMessage() = default;
  [[nodiscard]] virtual std::shared_ptr<AnyMessage> clone() const = 0;
  /// The alternative of the variant, an index into `ProtocolDescriptor::message_names`.
  [[nodiscard]] virtual std::size_t kind() const = 0;
  /// The name, and the fields in brackets if there are any.
  [[nodiscard]] virtual std::string text() const = 0;
  [[nodiscard]] virtual bool is_recovery() const = 0;
  /// The fields. Throws `std::invalid_argument` if one has no wire form.
  [[nodiscard]] virtual Value encoded() const = 0;
  [[nodiscard]] virtual std::uint64_t hash() const = 0;
  [[nodiscard]] virtual std::strong_ordering compare(const AnyMessage& other) const = 0;
};
using MessagePtr = std::shared_ptr<const AnyMessage>;

enum class InputKind : std::uint8_t { start, request, release, timer, message, peer_down, action };

struct Action;

/// One call of `choose`.
struct Choice {
  unsigned value;
  unsigned count;
  bool operator==(const Choice&) const = default;
};
/// The answers to all calls of `choose` in one handler run, as the digits of a number, lowest
/// first. Each call's count is its digit's base, so any number is a possible outcome.
enum class Choices : std::uint32_t {};
inline constexpr std::uint32_t max_outcomes = 1 << 16;
[[nodiscard]] Choices number_of(std::span<const Choice> made);
/// Starting from 0, this goes through every outcome once.
[[nodiscard]] std::optional<Choices> next_after(std::vector<Choice> made);

class AnyEvent {
 public:
  virtual ~AnyEvent() = default;
  [[nodiscard]] virtual std::string text() const = 0;
  [[nodiscard]] virtual bool equals(const AnyEvent& other) const = 0;
};
using EventPtr = std::shared_ptr<const AnyEvent>;

class AnyMonitor;
using MonitorPtr = std::shared_ptr<const AnyMonitor>;
class AnyMonitor {
 public:
  virtual ~AnyMonitor() = default;
  [[nodiscard]] virtual bool takes(const AnyEvent& event) const = 0;
  [[nodiscard]] virtual MonitorPtr after(NodeId node, const AnyEvent& event) const = 0;
  [[nodiscard]] virtual std::uint64_t hash() const = 0;
  [[nodiscard]] virtual std::strong_ordering compare(const AnyMonitor& other) const = 0;
};

/// What a model's monitors have made of the events of a run.
struct History {
  std::vector<MonitorPtr> monitors{};
  std::string error{};  ///< Set for good once one has thrown.
};

struct Input {
  InputKind kind{};
  Peer peer{};  ///< The sender, or the one that is down.
  MessagePtr message{};
  const Action* action = nullptr;
  std::int32_t argument = 0;  ///< Of the action.
  /// Left unset by an engine that does not search the outcomes of a handler.
  std::optional<Choices> choices{};
  std::optional<Instant> now{};  ///< The node's clock, in a timed model.
};

struct Outgoing {
  NodeId to;
  std::optional<Incarnation> incarnation;
  MessagePtr message;
};

/// The effects of one handler run.
struct Reaction {
  std::vector<Outgoing> sends;
  unsigned entries = 0;
  std::optional<Fence> fence;
  std::vector<Ticket> served;
  std::vector<Choice> choices{};
  std::vector<EventPtr> events{};
};

/// A hook that the protocol lacks answers with its neutral value.
class AnyNode {
 public:
  virtual ~AnyNode() = default;
  [[nodiscard]] virtual std::shared_ptr<AnyNode> clone() const = 0;
  virtual Reaction handle(const Input& input) = 0;

  [[nodiscard]] virtual bool timer_armed() const = 0;
  [[nodiscard]] virtual bool knows_down(Peer peer) const = 0;
  [[nodiscard]] virtual Standing standing() const = 0;
  [[nodiscard]] virtual bool holds_token() const = 0;
  /// Whether `message`, in flight to this node, is a valid token.
  [[nodiscard]] virtual bool gains_token(Peer from, const AnyMessage& message) const = 0;
  [[nodiscard]] virtual std::vector<Ticket> queue() const = 0;
  [[nodiscard]] virtual bool within_bound() const = 0;

  [[nodiscard]] virtual std::vector<Shown> shown() const = 0;
  [[nodiscard]] virtual Outline outline() const = 0;
  [[nodiscard]] virtual std::uint64_t hash() const = 0;
  [[nodiscard]] virtual std::strong_ordering compare(const AnyNode& other) const = 0;
};
using NodePtr = std::shared_ptr<const AnyNode>;

struct Envelope {
  Peer from;
  MessagePtr message;
  /// The one life that may receive it. Set only on persistent links, which outlast their receiver.
  std::optional<Incarnation> only{};
  std::chrono::nanoseconds sent{};  ///< In true time. Set only if delay has a limit.
};
/// All links into one node: grouped by the sender's node in rising order, oldest first.
using Inbox = std::vector<Envelope>;

/// One node and what is in flight to it, as a predicate over the whole cluster sees them.
struct NodeView {
  const AnyNode* node = nullptr;  ///< Null while it is down.
  const Inbox* inbox = nullptr;   ///< Null if the engine does not know it.
  Phase phase = Phase::idle;
  const AnyNode* disk = nullptr;  ///< While it is down, what a restart begins with.
  /// If not null, it is set when a test looks at `inbox`.
  bool* links_read = nullptr;
  /// Of the whole run, and set only in the first node's view. Null if the engine does not know it.
  const History* history = nullptr;
  std::optional<Instant> now{};  ///< Its clock, if it is up and the model is timed.

  [[nodiscard]] const AnyNode* durable() const { return node != nullptr ? node : disk; }
};
using ClusterView = std::span<const NodeView>;

/// Throws if the engine does not know it, or if a monitor has thrown.
[[nodiscard]] const History& history_in(ClusterView all);

/// The node that `Snapshot` last gave this thread a null pointer for. It explains a crash.
inline thread_local std::optional<NodeId> node_found_down;

/// Nothing if a test is true. If it is false, the user's words for why, which may be empty.
using WhyFalse = std::optional<std::string>;

/// A test of how many nodes have a label.
struct NodeCount {
  std::function<bool(const NodeView&)> label;
  std::function<bool(std::size_t count, std::size_t nodes)> test;
  std::size_t cap;  ///< The test does not tell greater counts from this one.
};

struct StateTest {
  std::function<WhyFalse(ClusterView)> why_false{};
  std::optional<NodeCount> count{};  ///< Set if the test is no more than this.

  explicit operator bool() const { return static_cast<bool>(why_false); }
  WhyFalse operator()(ClusterView all) const { return why_false(all); }
};

/// A user's own property.
struct Condition {
  enum class Kind : std::uint8_t { invariant, pairwise, step, reachable, eventually, leads_to };
  std::string name;
  Kind kind{};
  /// For the two kinds of liveness, the goal. Null for `pairwise` and `step`.
  StateTest of_state{};
  StateTest premise{};  ///< For `leads_to`.
  std::function<WhyFalse(const AnyNode&, const AnyNode&)> of_pair{};
  std::function<WhyFalse(ClusterView before, ClusterView after)> of_step{};
  std::optional<std::size_t> monitor{};  ///< It says nothing unless this one gets an event.
  bool has_no_pair = false;              ///< It is pairwise, and its role has one node.
};

/// A step that a node takes by itself.
struct Action {
  enum class Fairness : std::uint8_t { none, weak, strong };
  std::string name;
  Fairness fairness = Fairness::none;
  /// Those that it is enabled with. An action without an argument has 0 when it is enabled.
  std::function<std::vector<std::int64_t>(const AnyNode&)> arguments{};
  std::function<Reaction(AnyNode&, std::int32_t argument)> run{};
  std::string (*show_argument)(std::int32_t) = nullptr;  ///< Null if it takes none.
  bool takes_node = false;                               ///< Its argument is a `NodeId`.
  /// If set, it is possible only once the node's clock reads what this gives.
  std::function<std::optional<Instant>(const AnyNode&)> deadline{};
};

struct InitialState {
  std::string text;
  std::function<void(AnyNode&)> set_up;  ///< Called on each founder, before its `start` handler.
};

/// A member with a hook's name that is not public, so that it never runs.
struct PrivateHook {
  std::string name;
  /// Without it the checker would miss steps or tokens, and could pass a broken protocol.
  bool essential;
};

/// The nodes of one of a model's classes.
struct Role {
  std::string name;
  NodeSet nodes{};
};
[[nodiscard]] std::size_t nodes_in(const std::vector<Role>& roles);

/// All that is known of a protocol apart from any one node.
struct ProtocolDescriptor {
  std::string name;
  std::vector<std::string> message_names;
  std::vector<bool> for_recovery;  ///< By kind of message.
  /// By kind of message: its sender leads a view change. The lock reports that as an election.
  std::vector<bool> announces_view;
  std::vector<PrivateHook> private_hooks;
  /// Listed fields whose insides the checker cannot see, each as "name (Type)".
  std::vector<std::string> opaque_fields;
  bool has_lock = false;  ///< It has `request` and `release`.
  unsigned most_inside = 1;
  bool has_start = false;
  bool has_bound = false;
  bool has_token = false;
  bool sends_token = false;  ///< Some message may be one.
  bool has_timer = false;
  bool has_queue = false;
  bool recovers = false;
  bool rebuilds_nodes = false;  ///< Some node is copied by giving a new one the same inputs.
  bool compares_nodes = true;   ///< Every node's state can be compared, as a search needs.

  std::vector<Role> roles;                         ///< Empty if all nodes are of one class.
  NodeSet requesting = NodeSet::first(max_nodes);  ///< In a lock, those that make requests.
  NodeSet crashing = NodeSet::first(max_nodes);
  History history;  ///< Before any event.
  Defaults defaults{};
  std::optional<Timing> timing{};  ///< Set if the model is timed.
  /// Each takes one end of a link, and may say that a message on it is lost.
  std::vector<std::function<bool(const AnyNode& end, NodeId from, NodeId to, const AnyMessage&)>>
      outdated;
  /// What the calls that built the model got wrong, each as what the model "has".
  std::vector<std::string> mistakes;

  std::function<std::shared_ptr<AnyNode>(const Setup&)> make;
  RingView (*ring_view)(const AnyNode&) = nullptr;  ///< Null without that hook.
  /// The inverse of `AnyMessage::encoded`. Throws `DecodeError`.
  MessagePtr (*decode)(std::size_t kind, const Value& fields, std::size_t nodes) = nullptr;
  Claims (*claims)(std::size_t nodes) = nullptr;
  /// Null if a request counts as registered as soon as it is made.
  NodeSet (*registered)(ClusterView) = nullptr;
  std::vector<Condition> conditions;
  std::vector<Action> actions;
  /// Each copies one durable member.
  std::vector<std::function<void(AnyNode& to, const AnyNode& from)>> durable;
  unsigned lists_of_initial_states = 0;
  // These two are null unless the model gives them.
  std::function<std::vector<InitialState>(std::size_t nodes)> initial_states;
  StateTest state_bound;
};

}  // namespace ringcheck::detail

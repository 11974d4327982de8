// Two-phase commit, as in Gray and Lamport's specification TwoPhase. Node 0 is the transaction
// manager, and the others are resource managers.

#include <array>
#include <optional>
#include <string>
#include <variant>

#include <ringcheck/checker.hpp>

using ringcheck::NodeId;

enum class State { working, prepared, committed, aborted };
std::string to_string(State state) {
  return std::array{"working", "prepared", "committed", "aborted"}.at(static_cast<unsigned>(state));
}

struct Prepared {
  auto operator<=>(const Prepared&) const = default;
};
struct Commit {
  auto operator<=>(const Commit&) const = default;
};
struct Abort {
  auto operator<=>(const Abort&) const = default;
};

struct Node {
  using Message = std::variant<Prepared, Commit, Abort>;
  using Out = ringcheck::Effects<Message>;
  static constexpr NodeId manager{0};

  Node(const ringcheck::Setup& setup, bool with_bug)
      : self(setup.self), others(setup.others()), bug(with_bug) {}

  bool can_prepare() const { return self != manager && state == State::working; }
  void prepare(Out& out) {
    state = State::prepared;
    out.send(manager, Prepared{});
  }

  bool can_commit() const { return self == manager && state == State::working && votes == others; }
  void commit(Out& out) {
    state = State::committed;
    out.send(others, Commit{});
  }

  // The bug: a node that has voted to commit gets tired of waiting for the outcome.
  bool can_abort() const { return state == State::working || (bug && state == State::prepared); }
  void abort(Out& out) {
    state = State::aborted;
    if (self == manager) out.send(others, Abort{});
  }

  void receive(NodeId from, const Prepared&, Out&) {
    if (state == State::working) votes.insert(from);
  }
  void receive(NodeId, const Commit&, Out&) { state = State::committed; }
  void receive(NodeId, const Abort&, Out&) { state = State::aborted; }

  auto operator<=>(const Node&) const = default;

  NodeId self;
  ringcheck::NodeSet others;
  bool bug;
  State state = State::working;
  ringcheck::NodeSet votes;  // At the manager: those that it knows to be prepared.
  RINGCHECK_FIELDS(state, votes)
};

std::optional<std::string> consistent(const Node& one, const Node& other) {
  if (one.state != State::committed || other.state != State::aborted) return std::nullopt;
  return "one has committed, but the other has aborted";
}

int main(int argc, char** argv) {
  const ringcheck::Option bug{
      .name = "bug", .help = "With 1, a prepared node may abort by itself", .most = 1};
  return ringcheck::checker_main(argc, argv, {bug}, [](const ringcheck::OptionValues& values) {
    ringcheck::Model<Node> model{"two-phase-commit", values.at("bug") == 1};
    model.action("prepare", &Node::can_prepare, &Node::prepare);
    model.action("commit", &Node::can_commit, &Node::commit);
    model.fair_action("abort", &Node::can_abort, &Node::abort);
    model.durable(&Node::state);
    model.pairwise_invariant("consistent", consistent);
    model.eventually("decides", ringcheck::every_node([](const Node& node) {
                       return node.state == State::committed || node.state == State::aborted;
                     }));
    return model;
  });
}

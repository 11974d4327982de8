// Single-decree Paxos (Lamport, 1998). Every node is an acceptor. Nodes 0 and 1 also propose, once
// each: node 0 wants red in ballot 1, and node 1 wants blue in ballot 2.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <variant>

#include <ringcheck/checker.hpp>

using ringcheck::NodeId;
using ringcheck::NodeSet;

enum class Value { red, blue };
std::string to_string(Value value) { return value == Value::red ? "red" : "blue"; }

enum class Stage { idle, preparing, accepting };
std::string to_string(Stage stage) {
  return std::array{"idle", "preparing", "accepting"}.at(static_cast<unsigned>(stage));
}

struct Proposal {
  int ballot = 0;
  Value value{};
  auto operator<=>(const Proposal&) const = default;
  RINGCHECK_FIELDS(ballot, value)
};

struct Prepare {
  int ballot = 0;
  auto operator<=>(const Prepare&) const = default;
  RINGCHECK_FIELDS(ballot)
};
struct Promise {
  int ballot = 0;
  std::optional<Proposal> accepted{};
  auto operator<=>(const Promise&) const = default;
  RINGCHECK_FIELDS(ballot, accepted)
};
struct Accept {
  int ballot = 0;
  Value value{};
  auto operator<=>(const Accept&) const = default;
  RINGCHECK_FIELDS(ballot, value)
};
struct Accepted {
  int ballot = 0;
  Value value{};
  auto operator<=>(const Accepted&) const = default;
  RINGCHECK_FIELDS(ballot, value)
};

struct Node {
  using Message = std::variant<Prepare, Promise, Accept, Accepted>;
  using Out = ringcheck::Effects<Message>;

  explicit Node(const ringcheck::Setup& setup)
      : self(setup.self), all(NodeSet::first(setup.nodes)) {}

  // The acceptor.

  void receive(NodeId from, const Prepare& prepare, Out& out) {
    if (prepare.ballot <= promised) return;
    promised = prepare.ballot;
    out.send(from, Promise{prepare.ballot, accepted});
  }
  void receive(NodeId from, const Accept& accept, Out& out) {
    if (accept.ballot < promised) return;
    promised = accept.ballot;
    accepted = Proposal{accept.ballot, accept.value};
    out.send(from, Accepted{accept.ballot, accept.value});
  }

  // The proposer. It has one ballot, so every answer that it gets is about that one.

  bool can_propose() const { return self.index() < 2 && ballot == 0; }
  void propose(Out& out) {
    ballot = static_cast<int>(self.index()) + 1;
    begin(Stage::preparing);
    out.send(all, Prepare{ballot});
  }
  void receive(NodeId from, const Promise& promise, Out& out) {
    if (stage != Stage::preparing) return;
    highest = std::max(highest, promise.accepted);
    if (!makes_majority(from)) return;
    const Value own = self.index() == 0 ? Value::red : Value::blue;
    out.send(all, Accept{ballot, highest ? highest->value : own});
    begin(Stage::accepting);
  }
  void receive(NodeId from, const Accepted& answer, Out&) {
    if (stage != Stage::accepting || !makes_majority(from)) return;
    chosen = answer.value;
    begin(Stage::idle);
  }

  void begin(Stage next) {
    stage = next;
    answered = {};
    highest.reset();
  }
  bool makes_majority(NodeId from) {
    answered.insert(from);
    return 2 * answered.size() > all.size();
  }

  auto operator<=>(const Node&) const = default;

  NodeId self;
  NodeSet all;
  int promised = 0;
  std::optional<Proposal> accepted;
  int ballot = 0;
  Stage stage = Stage::idle;
  NodeSet answered;                 // In this stage.
  std::optional<Proposal> highest;  // Of those that the promises report.
  std::optional<Value> chosen;
  RINGCHECK_FIELDS(promised, accepted, ballot, stage, answered, highest, chosen)
};

std::optional<std::string> agreement(const Node& one, const Node& other) {
  if (!one.chosen || !other.chosen || one.chosen == other.chosen) return std::nullopt;
  return "ballot " + std::to_string(one.ballot) + " chose " + to_string(*one.chosen) +
         ", but ballot " + std::to_string(other.ballot) + " chose " + to_string(*other.chosen);
}

int main(int argc, char** argv) {
  const ringcheck::Option bug{
      .name = "bug",
      .help = "With 1, a restart forgets the promise; needs --nodes 3 --crashes 1 --restarts 1",
      .most = 1};
  return ringcheck::checker_main(argc, argv, {bug}, [](const ringcheck::OptionValues& values) {
    ringcheck::Model<Node> model{"paxos"};
    model.action("propose", &Node::can_propose, &Node::propose);
    model.durable(&Node::accepted, &Node::ballot, &Node::chosen);
    if (values.at("bug") == 0) model.durable(&Node::promised);
    model.pairwise_invariant("agreement", agreement);
    return model;
  });
}

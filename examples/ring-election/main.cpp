// Chang and Roberts's election on a ring (1979), for every arrangement of the ids 1 to N. Each
// candidate sends its id round, and only the highest comes back.

#include <algorithm>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include <ringcheck/checker.hpp>

using ringcheck::NodeId;
using Arrangement = std::vector<int>;  // By node: its id.

struct Candidate {
  int id = 0;
  auto operator<=>(const Candidate&) const = default;
  RINGCHECK_FIELDS(id)
};
struct Elected {
  int id = 0;
  auto operator<=>(const Elected&) const = default;
  RINGCHECK_FIELDS(id)
};

struct Node {
  using Message = std::variant<Candidate, Elected>;
  using Out = ringcheck::Effects<Message>;

  Node(const ringcheck::Setup& setup, bool with_bug)
      : self(setup.self), next((self.index() + 1) % setup.nodes), bug(with_bug) {}
  void take_id(const Arrangement& ids) { id = ids[self.index()]; }

  bool can_stand() const { return !participant; }
  void stand(Out& out) {
    participant = true;
    out.send(next, Candidate{id});
  }

  void receive(NodeId, const Candidate& candidate, Out& out) {
    if (candidate.id == id) {
      leader = id;
      out.send(next, Elected{id});
    } else if (candidate.id > id) {
      if (bug && participant) return;  // The bug: only a lower candidate may be dropped.
      participant = true;
      out.send(next, candidate);
    } else if (!participant) {
      stand(out);
    }
  }
  void receive(NodeId, const Elected& elected, Out& out) {
    leader = elected.id;
    if (elected.id != id) out.send(next, elected);
  }

  auto operator<=>(const Node&) const = default;

  NodeId self;
  NodeId next;
  bool bug;
  int id = 0;
  bool participant = false;
  std::optional<int> leader;
  RINGCHECK_FIELDS(id, participant, leader)
};
using Ring = ringcheck::Snapshot<Node>;

std::vector<Arrangement> arrangements(std::size_t nodes) {
  if (nodes > 8) {
    throw std::length_error(
        "the ids of more than 8 nodes have too many arrangements; lower --nodes");
  }
  Arrangement ids(nodes);
  std::iota(ids.begin(), ids.end(), 1);
  std::vector<Arrangement> all{ids};
  while (std::ranges::next_permutation(ids).found) all.push_back(ids);
  return all;
}

std::optional<std::string> one_leader(const Node& one, const Node& other) {
  if (!one.leader || !other.leader || one.leader == other.leader) return std::nullopt;
  return "both id " + std::to_string(*one.leader) + " and id " + std::to_string(*other.leader) +
         " are taken for the leader";
}

std::optional<std::string> keeps_leader(const Ring& before, const Ring& after) {
  for (const NodeId at : before.nodes()) {
    const Node* was = before.node(at);
    const Node* now = after.node(at);
    if (was == nullptr || now == nullptr || !was->leader || now->leader == was->leader) continue;
    return "node " + std::to_string(at.index()) + " gives up its leader";
  }
  return std::nullopt;
}

std::optional<std::string> all_follow_the_highest(const Ring& ring) {
  const int highest = static_cast<int>(ring.nodes().size());
  for (const NodeId at : ring.nodes()) {
    const Node* node = ring.node(at);
    if (node == nullptr || node->leader == highest) continue;
    return "node " + std::to_string(at.index()) + " does not know that id " +
           std::to_string(highest) + " is the leader";
  }
  return std::nullopt;
}

int main(int argc, char** argv) {
  const ringcheck::Option bug{
      .name = "bug", .help = "With 1, a participant drops higher candidates too", .most = 1};
  return ringcheck::checker_main(argc, argv, {bug}, [](const ringcheck::OptionValues& values) {
    ringcheck::Model<Node> model{"ring-election", values.at("bug") == 1};
    model.initial_states(arrangements, &Node::take_id);
    model.durable(&Node::id);
    model.fair_action("stand", &Node::can_stand, &Node::stand);
    model.pairwise_invariant("one-leader", one_leader);
    model.step_invariant("keeps-leader", keeps_leader);
    model.eventually("elects", all_follow_the_highest);
    return model;
  });
}

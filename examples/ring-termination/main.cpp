// Dijkstra and Safra's termination detection on a ring (EWD 998). Active nodes send each other
// work. Node 0 sends a token round, which adds up the messages that are still on their way.

#include <optional>
#include <string>
#include <variant>

#include <ringcheck/checker.hpp>

using ringcheck::NodeId;
using ringcheck::NodeSet;

enum class Colour { white, black };
std::string to_string(Colour colour) { return colour == Colour::white ? "white" : "black"; }

struct Work {
  auto operator<=>(const Work&) const = default;
};
struct Token {
  int sum = 0;
  Colour colour = Colour::white;
  auto operator<=>(const Token&) const = default;
  RINGCHECK_FIELDS(sum, colour)
};

struct Node {
  using Message = std::variant<Work, Token>;
  using Out = ringcheck::Effects<Message>;
  static constexpr NodeId initiator{0};

  Node(const ringcheck::Setup& setup, int sends, bool with_bug)
      : self(setup.self),
        next((self.index() + 1) % setup.nodes),
        others(setup.others()),
        bug(with_bug),
        sends_left(sends) {}

  // The computation.

  NodeSet receivers() const { return active && sends_left > 0 ? others : NodeSet{}; }
  void send_work(NodeId to, Out& out) {
    --sends_left;
    ++count;
    out.send(to, Work{});
  }
  void receive(NodeId, const Work&, Out&) {
    active = true;
    --count;
    // The bug: the counts alone can add up to 0 while a node behind the token is active again.
    if (!bug) colour = Colour::black;
  }
  bool is_active() const { return active; }
  void go_passive(Out&) { active = false; }

  // The detection.

  void start(Out& out) const {
    if (self == initiator) out.send(next, Token{});
  }
  void receive(NodeId, const Token& arrived, Out&) { token = arrived; }
  bool can_use_token() const { return token && !active; }
  void use_token(Out& out) {
    const Token total{token->sum + count, colour == Colour::black ? colour : token->colour};
    token.reset();
    colour = Colour::white;
    if (self != initiator) {
      out.send(next, total);
    } else if (total.sum == 0 && total.colour == Colour::white) {
      detected = true;
    } else {
      start(out);
    }
  }

  auto operator<=>(const Node&) const = default;

  NodeId self;
  NodeId next;
  NodeSet others;
  bool bug;
  int sends_left;
  bool active = true;
  int count = 0;  // Work sent, less work received.
  Colour colour = Colour::white;
  std::optional<Token> token;
  bool detected = false;
  RINGCHECK_FIELDS(sends_left, active, count, colour, token, detected)
};
using Ring = ringcheck::Snapshot<Node>;

std::optional<std::string> terminated(const Ring& ring) {
  for (const NodeId at : ring.nodes()) {
    if (ring.node(at) != nullptr && ring.node(at)->active) {
      return "node " + std::to_string(at.index()) + " is active";
    }
  }
  for (const NodeId from : ring.nodes()) {
    for (const NodeId to : ring.nodes()) {
      for (const Node::Message& message : ring.in_flight(from, to)) {
        if (!std::holds_alternative<Work>(message)) continue;
        return "work is on its way to node " + std::to_string(to.index());
      }
    }
  }
  return std::nullopt;
}

bool detected(const Ring& ring) {
  const Node* node = ring.node(Node::initiator);
  return node != nullptr && node->detected;
}

std::optional<std::string> detection_is_right(const Ring& ring) {
  const std::optional<std::string> busy = detected(ring) ? terminated(ring) : std::nullopt;
  if (!busy) return std::nullopt;
  return "node 0 has announced termination, but " + *busy;
}

int main(int argc, char** argv) {
  const ringcheck::Option sends{
      .name = "sends", .help = "How often each node may send work", .initial = 1};
  const ringcheck::Option bug{
      .name = "bug", .help = "With 1, a node stays white when it gets work", .most = 1};
  return ringcheck::checker_main(
      argc, argv, {sends, bug}, [](const ringcheck::OptionValues& values) {
        ringcheck::Model<Node> model{"ring-termination", values.at("sends"), values.at("bug") == 1};
        // Nothing forces the computation to end, so only the token's step is fair.
        model.action("send-work", &Node::receivers, &Node::send_work);
        model.action("go-passive", &Node::is_active, &Node::go_passive);
        model.fair_action("use-token", &Node::can_use_token, &Node::use_token);
        model.invariant("detection-is-right", detection_is_right);
        model.leads_to("detects", terminated, detected);
        return model;
      });
}

// Three bare state machines on an event loop of the application's own, with no threads or sockets.
//
// The loop owes them what `ringcheck::Lock` would otherwise give: links that keep their order and
// lose nothing. To outlive a crash it would also call `peer_down`, and never for a living node.

#include <deque>
#include <functional>
#include <iostream>
#include <vector>

#include <ringcheck/ring_on_demand.hpp>

namespace {

using Node = ringcheck::RingOnDemand;
using Effects = ringcheck::Effects<Node::Message>;
using ringcheck::NodeId;

class Loop {
 public:
  explicit Loop(std::size_t size) {
    for (const NodeId id : ringcheck::NodeSet::first(size)) {
      nodes_.emplace_back(ringcheck::Setup::founding(id, size));
    }
  }

  void request(NodeId id) {
    post(id, [](Node& node, Effects& out) { node.request(out); });
  }

  void run() {
    for (; !tasks_.empty(); tasks_.pop_front()) {
      const Task& task = tasks_.front();
      Effects out;
      task.input(nodes_[task.at.index()], out);
      carry_out(task.at, out);
    }
  }

 private:
  struct Task {
    NodeId at;
    std::function<void(Node&, Effects&)> input;
  };

  void post(NodeId at, std::function<void(Node&, Effects&)> input) {
    tasks_.push_back({at, std::move(input)});
  }

  void carry_out(NodeId id, const Effects& effects) {
    for (const auto& send : effects.sends()) {
      post(send.to, [id, message = send.message](Node& node, Effects& out) {
        ringcheck::deliver(node, ringcheck::Peer{id}, message, out);
      });
    }
    if (effects.entries() == 0) return;
    std::cout << "node " << id.index() << " enters with fence " << effects.fence()->count() << '\n';
    post(id, [id](Node& node, Effects& out) {
      std::cout << "node " << id.index() << " leaves\n";
      node.release(out);
    });
  }

  std::vector<Node> nodes_;
  std::deque<Task> tasks_;
};

}  // namespace

int main() {
  Loop loop{3};
  for (const std::size_t id : {2U, 1U, 0U}) loop.request(NodeId{id});
  loop.run();
}

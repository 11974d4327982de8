#include <ringcheck/checker.hpp>

#include "suzuki_kasami.hpp"

int main(int argc, char** argv) {
  ringcheck::Model<SuzukiKasami> model{"suzuki-kasami"};
  model.invariant("token-goes-to-a-waiter", [](const ringcheck::Snapshot<SuzukiKasami>& all) {
    for (const ringcheck::NodeId id : all.nodes()) {
      const SuzukiKasami* node = all.node(id);  // Null while it is down.
      const bool on_its_way = node != nullptr && all.token_at(id) && !node->holds_token();
      if (on_its_way && all.phase(id) != ringcheck::Phase::waiting) return false;
    }
    return true;
  });
  return ringcheck::checker_main(argc, argv, model);
}

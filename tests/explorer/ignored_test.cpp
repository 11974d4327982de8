// On persistent links the explorer skips deliveries that do nothing. These deliveries leave their
// node as it was, and still matter.

#include <gtest/gtest.h>

#include <ringcheck/model.hpp>

#include "properties/mutex/built_in.hpp"
#include "tests/explorer/explored.hpp"

namespace ringcheck {
namespace {

enum class Response : std::uint8_t { ignores, echoes, throws, notes };

/// Node 0 sends some numbers to node 1, which responds to the last one only.
struct Listener {
  struct Number {
    unsigned left = 0;
    auto operator<=>(const Number&) const = default;
    RINGCHECK_FIELDS(left)
  };
  using Message = std::variant<Number>;

  Listener(const Setup& setup, Response chosen, unsigned how_many)
      : first(setup.first()), response(chosen), numbers(how_many) {}
  void start(Effects<Message>& out) const {
    for (unsigned left = first ? numbers : 0; left > 0; --left)
      out.send(NodeId{1}, Number{left - 1});
  }
  void receive(NodeId from, const Number& number, Effects<Message>& out) {
    if (number.left > 0) return;
    if (first || response == Response::notes) {
      heard = true;
    } else if (response == Response::echoes) {
      out.send(from, number);
    } else if (response == Response::throws) {
      throw std::runtime_error("surprise");
    }
  }
  auto operator<=>(const Listener&) const = default;

  bool first;
  Response response;
  unsigned numbers;
  bool heard = false;
  RINGCHECK_FIELDS(heard)
};

Model<Listener> listener(Response response, unsigned numbers = 1) {
  Model<Listener> model{"listener", response, numbers};
  model.invariant("unheard", [](const Snapshot<Listener>& all) {
    return !all.node(NodeId{0})->heard && !all.node(NodeId{1})->heard;
  });
  return model;
}

Explored on_persistent_links(const AnyModel& model) {
  return explore(model.descriptor(), {.system = {.nodes = 2, .persistent = true}});
}

bool violates(const AnyModel& model, std::string_view name) {
  return std::ranges::any_of(on_persistent_links(model).properties, [&](const PropertyResult& it) {
    return it.name == name && it.verdict == Verdict::violated;
  });
}

TEST(IgnoredDeliveries, AreCounted) {
  const Explored found = on_persistent_links(listener(Response::ignores, 3));
  EXPECT_EQ(found.states, 1U);
  EXPECT_EQ(found.transitions, 3U);
  EXPECT_TRUE(found.complete());
}

TEST(IgnoredDeliveries, AreNotThoseThatSendOrThrow) {
  EXPECT_FALSE(violates(listener(Response::ignores), "unheard"));
  EXPECT_TRUE(violates(listener(Response::echoes), "unheard"));
  EXPECT_TRUE(violates(listener(Response::throws), property::handler_contract));
}

TEST(IgnoredDeliveries, HideNoOtherAmongManyMessages) {
  EXPECT_TRUE(violates(listener(Response::notes, 130), "unheard"));
}

TEST(IgnoredDeliveries, AreShownToAStepInvariant) {
  Model<Listener> model = listener(Response::ignores);
  model.step_invariant("no-step",
                       [](const auto& /*before*/, const auto& /*after*/) { return false; });
  EXPECT_TRUE(violates(model, "no-step"));
}

}  // namespace
}  // namespace ringcheck

// What the symbolic engine promises at its edges: mutants, limits, and protocols that mislead it.

#include <gmock/gmock.h>
#include <ringcheck/coordinator.hpp>

#include "checker/symbolic/symbolic_engine.hpp"
#include "checker/symbolic/variable_order.hpp"
#include "properties/runs/validation.hpp"
#include "tests/explorer/random_cases.hpp"

namespace ringcheck {
namespace {

using testing::HasSubstr;

/// Raymond's algorithm on a binary tree whose nodes are numbered level by level.
class Raymond {
 public:
  struct Ask {
    auto operator<=>(const Ask&) const = default;
  };
  struct Token {
    static constexpr bool carries_token = true;
    auto operator<=>(const Token&) const = default;
  };
  using Message = std::variant<Ask, Token>;
  using Out = Effects<Message>;

  explicit Raymond(const Setup& setup)
      : self_(setup.self), holder_(setup.first() ? 0 : (self_.index() - 1) / 2) {}
  void request(Out& out) { receive(self_, Ask{}, out); }
  void release(Out& out) {
    inside_ = false;
    advance(out);
  }
  void receive(NodeId from, const Ask& /*ask*/, Out& out) {
    queue_.push_back(from);
    advance(out);
  }
  void receive(NodeId /*from*/, const Token& /*token*/, Out& out) {
    holder_ = self_;
    advance(out);
  }
  [[nodiscard]] bool holds_token() const { return holder_ == self_; }
  auto operator<=>(const Raymond&) const = default;

 private:
  void advance(Out& out) {
    if (holds_token() && !inside_ && !queue_.empty()) {
      holder_ = queue_.front();
      queue_.erase(queue_.begin());
      asked_ = false;
      inside_ = holds_token();
      inside_ ? out.enter() : out.send(holder_, Token{});
    }
    if (!holds_token() && !queue_.empty() && !std::exchange(asked_, true)) out.send(holder_, Ask{});
  }

  NodeId self_;
  NodeId holder_;
  bool inside_ = false;
  bool asked_ = false;
  std::vector<NodeId> queue_;
  RINGCHECK_FIELDS(holder_, inside_, asked_, queue_)
};

TEST(Symbolic, OrdersATreeBranchByBranch) {
  std::vector<std::size_t> order;
  for (const NodeId node :
       symbolic::order_nodes(Model<Raymond>{"raymond"}.descriptor(), {.nodes = 7})) {
    order.push_back(node.index());
  }
  EXPECT_THAT(order, testing::ElementsAre(1, 0, 2, 5, 6, 3, 4));
}

TEST(Symbolic, CountsTheSameInAnOrderOfItsOwn) {
  const Model<Raymond> model{"raymond"};
  const Task task{.system = {.nodes = 5}, .lockstep_steps = 200};
  const Judged found = judged(SymbolicEngine{}, model.descriptor(), task);
  EXPECT_EQ(found.states_exact, std::to_string(explore(model.descriptor(), task).states));
  EXPECT_EQ(result_named(found, property::starvation_freedom)->verdict, Verdict::holds);
}

TEST(Symbolic, AStoppedSearchPassesNothing) {
  const std::atomic<bool> pressed = true;
  for (const Cutoff& cutoff : {Cutoff{.interrupted = &pressed},
                               Cutoff{.deadline = Cutoff::Clock::now()}, Cutoff{.max_memory = 1}}) {
    const Judged found = judged(SymbolicEngine{}, Model<Coordinator>{"coordinator"}.descriptor(),
                                {.system = {.nodes = 8}, .cutoff = cutoff});
    EXPECT_EQ(found.stopped_by, cutoff.reached());
    EXPECT_THAT(found.properties, testing::IsEmpty());
    EXPECT_FALSE(found.states_exact);
  }
}

TEST(Symbolic, StartsFromTheEndOfAPrefix) {
  const Model<RingOnDemand> model{"ring-on-demand"};
  const Task task{.system = {.nodes = 3, .requests = 1, .faults = {.crashes = 1}},
                  .prefix = {{StepKind::request, NodeId{2}}, {StepKind::crash, NodeId{0}}}};
  EXPECT_EQ(judged(SymbolicEngine{}, model.descriptor(), task).states_exact,
            std::to_string(explore(model.descriptor(), task).states));
}

// These are too slow for the sanitizers.
#ifdef NDEBUG
Judged check_one(const AnyModel& model, std::string_view name, const System& system) {
  Task task{.system = system};
  task.properties = {std::string{name}};
  return judged(SymbolicEngine{}, model.descriptor(), task);
}

void expect_a_real_violation(const AnyModel& model, std::string_view name, const System& system) {
  SCOPED_TRACE(model.name() + " " + std::string{name});
  const Judged found = check_one(model, name, system);
  const PropertyResult* result = result_named(found, name);
  ASSERT_TRUE(result != nullptr && result->verdict == Verdict::violated);
  EXPECT_THAT(result->note, HasSubstr("need not be a shortest"));
  const Validation replayed = validate_trace(model.descriptor(), result->trace.value());
  EXPECT_FALSE(replayed.stuck_at);
  EXPECT_NE(replayed.violation(result->derived_from.value_or(result->name)), nullptr);
}

TEST(Symbolic, CatchesEveryMutantOfItsProperties) {
  int caught = 0;
  for (const auto& [model, breaks, system, depth] : mutants::all()) {
    const Property::Kind kind = property_named(breaks, model.descriptor()).kind;
    if (kind != Property::Kind::summary_invariant && kind != Property::Kind::contract &&
        kind != Property::Kind::starvation) {
      continue;
    }
    expect_a_real_violation(model, breaks, system);
    ++caught;
  }
  EXPECT_GE(caught, 10);
}

TEST(Symbolic, FindsATokenThatIsDuplicatedLateAmong32Nodes) {
  expect_a_real_violation(mutants::ring_late_duplicator(), property::single_token, {.nodes = 32});
}

TEST(Symbolic, NeverPassesACoordinatorThatServesTheNewestFirst) {
  const Judged found =
      check_one(mutants::coordinator_newest_first(), property::starvation_freedom, {.nodes = 3});
  EXPECT_TRUE(std::ranges::none_of(found.properties, is_pass, &PropertyResult::verdict));
}
#endif

}  // namespace
}  // namespace ringcheck

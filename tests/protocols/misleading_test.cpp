// Protocols that are written in ways that could mislead the checker.

#include <gmock/gmock.h>

#include <ringcheck/ring.hpp>

#include "properties/mutex/built_in.hpp"
#include "tests/protocols/shipped.hpp"

namespace ringcheck::shipped {
namespace {

// `Model` refuses a type for which this is true. A proof would never see its count rise.
struct CountingRing : Ring {
  unsigned entries = 0;
};
static_assert(detail::probe::InheritsOrder<CountingRing>);

struct ComparedRing : Ring {
  unsigned entries = 0;
  auto operator<=>(const ComparedRing&) const = default;
};
static_assert(!detail::probe::InheritsOrder<ComparedRing>);

struct Befriended {
  int number = 0;
  friend auto operator<=>(const Befriended&, const Befriended&) = default;
};
struct Extended : Befriended {
  int more = 0;
};
static_assert(!detail::probe::InheritsOrder<Befriended>);
static_assert(detail::probe::InheritsOrder<Extended>);
static_assert(!detail::probe::InheritsOrder<std::pair<int, std::string>>);
static_assert(!detail::probe::InheritsOrder<Phase>);

/// Serves its first request and strands its second.
class Strander {
 public:
  enum class Excuse : std::uint8_t { never_joins, rejoins, timer_reads_fence };
  using Message = std::variant<std::monostate>;
  using Out = Effects<Message>;

  Strander(const Setup& /*setup*/, Excuse excuse) : excuse_(excuse) {}
  void request(Out& out) {
    if (std::exchange(served_, true)) return;
    fence_ = fence_.next();
    out.enter(fence_);
  }
  void release(Out& /*out*/) {}
  void receive(NodeId /*from*/, std::monostate /*body*/, Out& /*out*/) {}
  void timer(Out& /*out*/) {}

  [[nodiscard]] bool timer_armed() const {
    return excuse_ == Excuse::timer_reads_fence && fence_.count() > 0;
  }
  [[nodiscard]] Standing standing() const {
    const bool joining = excuse_ == Excuse::never_joins || (excuse_ == Excuse::rejoins && served_);
    return joining ? Standing::joining : Standing::active;
  }
  auto operator<=>(const Strander&) const = default;

 private:
  Excuse excuse_;
  bool served_ = false;
  Fence fence_;
};

PropertyResult stranded(Strander::Excuse excuse, std::string_view property) {
  return result_of(explored(Model<Strander>{"strander", excuse}, {.nodes = 1}), property);
}

TEST(Misleading, CallingEveryNodeAJoinerDoesNotExcuseADeadlock) {
  EXPECT_THAT(stranded(Strander::Excuse::never_joins, property::handler_contract).note,
              ::testing::HasSubstr("joining for a founder"));
  EXPECT_THAT(stranded(Strander::Excuse::rejoins, property::handler_contract).note,
              ::testing::HasSubstr("goes back to joining"));
}

TEST(Misleading, ALoopReplaysAlthoughAHookReadsFences) {
  const PropertyResult result =
      stranded(Strander::Excuse::timer_reads_fence, property::starvation_freedom);
  EXPECT_EQ(result.verdict, Verdict::violated);
  EXPECT_TRUE(result.trace.value().loop_start);
}

}  // namespace
}  // namespace ringcheck::shipped

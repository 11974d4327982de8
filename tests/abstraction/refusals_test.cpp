// Protocols that depend on more than the order of their counters, or come close to it. The
// abstraction may lose a proof, but must never invent one.

#include <gmock/gmock.h>
#include <map>
#include <memory>
#include <set>

#include "tests/abstraction/support.hpp"

namespace ringcheck {
namespace {

enum class Habit : std::uint8_t {
  none,
  reads_timestamp,
  reads_fence,
  compares_fences,
  compares_with_constant,
  compares_with_ticked_constant,
  compares_with_largest,
  merges_constant,
  stores_number,
  starts_from_number,
  enters_with_number,
  hook_reads,
  hook_ticks,
  hook_compares_with_constant,
  compares_copies,
  compares_values,
  shares_timestamp,
  skips_own_comparison,
  leaves_its_clock_out,
  counts_in_an_integer,
  has_a_bound,
  keeps_keys,
  looks_three_ticks_ahead,
  ticks_until_it_passes,
  keeps_a_fixed_gap,
  resets_its_clock,
};

const Timestamp two_ticks = Timestamp{}.ticked().ticked();

/// A node on its own, which enters whenever it asks. With most habits it raises its alarm in some
/// late state, which the ranks alone would never show.
class Loner {
 public:
  struct Nothing {
    auto operator<=>(const Nothing&) const = default;
  };
  using Message = std::variant<Nothing>;
  using Out = Effects<Message>;

  Loner(const Setup& /*setup*/, Habit habit, Timestamp setting = {})
      : habit_(habit), mark_(habit == Habit::starts_from_number ? Timestamp{7} : setting) {}

  void request(Out& out) {
    clock_ = clock_.ticked();
    fence_ = fence_.next();
    practise_habit();
    out.enter(habit_ == Habit::enters_with_number ? Fence{Epoch{}, 5} : fence_);
  }
  void release(Out& /*out*/) {}
  void receive(NodeId /*from*/, const Nothing& /*nothing*/, Out& /*out*/) {}
  void timer(Out& /*out*/) { alarm = true; }

  [[nodiscard]] bool timer_armed() const {
    if (habit_ == Habit::hook_reads) return clock_.value() == 9;
    if (habit_ == Habit::hook_ticks) return Timestamp{}.ticked().ticked().ticked() < clock_;
    return habit_ == Habit::hook_compares_with_constant && clock_ == Timestamp{9};
  }
  [[nodiscard]] bool within_bound() const { return habit_ != Habit::has_a_bound || count_ < 3; }
  [[nodiscard]] Timestamp clock() const { return clock_; }

  std::strong_ordering operator<=>(const Loner& other) const {
    if (habit_ == Habit::skips_own_comparison && this == &other) return std::strong_ordering::equal;
    const auto rest = [](const Loner& it) {
      return std::tie(it.alarm, it.count_, it.mark_, it.fence_, it.set_, it.map_);
    };
    if (const auto order = rest(*this) <=> rest(other); std::is_neq(order)) return order;
    if (habit_ == Habit::leaves_its_clock_out) return std::strong_ordering::equal;
    if (habit_ == Habit::compares_copies) return clock() <=> other.clock();
    if (habit_ == Habit::compares_values) return clock_.value() <=> other.clock_.value();
    return std::tie(clock_, *shared_) <=> std::tie(other.clock_, *other.shared_);
  }
  bool operator==(const Loner& other) const { return std::is_eq(*this <=> other); }

  bool alarm = false;

 private:
  void practise_habit() {
    static constexpr Timestamp nine{9};
    const bool first = mark_ == Timestamp{};
    switch (habit_) {
      case Habit::reads_timestamp:
        alarm |= clock_.value() == 9;
        break;
      case Habit::reads_fence:
        alarm |= fence_.count() == 9;
        break;
      case Habit::compares_fences:
        alarm |= fence_ == Fence{};
        break;
      case Habit::compares_with_constant:
        alarm |= clock_ == nine;
        break;
      case Habit::compares_with_ticked_constant:
        alarm |= clock_ > two_ticks;
        break;
      case Habit::compares_with_largest:
        alarm |= clock_ == Timestamp{~std::uint64_t{0}};
        break;
      case Habit::merges_constant:
        clock_ = clock_.merged(nine);
        break;
      case Habit::stores_number:
        clock_ = Timestamp{3};
        break;
      case Habit::shares_timestamp:
        shared_ = std::make_shared<Timestamp>(clock_);
        break;
      case Habit::counts_in_an_integer:
      case Habit::has_a_bound:
        ++count_;
        break;
      case Habit::keeps_keys:
        set_.insert(clock_);
        map_[clock_] = clock_;
        alarm |= !set_.contains(map_.begin()->second) || *set_.rbegin() != clock_;
        if (set_.size() > 2) map_.erase(set_.extract(set_.begin()).value());
        break;
      case Habit::looks_three_ticks_ahead:
        if (first) mark_ = clock_;
        alarm |= mark_.ticked().ticked().ticked() < clock_;
        break;
      case Habit::ticks_until_it_passes:
        for (Timestamp it; it < clock_; it = it.ticked()) alarm |= ++count_ == 100;
        count_ = 0;
        break;
      case Habit::keeps_a_fixed_gap:
        alarm |= !first && mark_.ticked().ticked() != clock_;
        mark_ = clock_;
        clock_ = clock_.ticked();
        break;
      case Habit::resets_its_clock:
        if (!first) clock_ = {};
        mark_ = clock_;
        break;
      default:
        break;
    }
  }

  Habit habit_;
  unsigned count_ = 0;
  Timestamp clock_;
  Timestamp mark_;
  Fence fence_;
  std::set<Timestamp> set_;
  std::map<Timestamp, Timestamp> map_;
  std::shared_ptr<Timestamp> shared_ = std::make_shared<Timestamp>();
  RINGCHECK_FIELDS(alarm)
};

const Loner& loner_in(const Snapshot<Loner>& all) { return *all.node(NodeId{0}); }

Model<Loner> loner(Habit habit, Timestamp setting = {}) {
  Model<Loner> model{"loner", habit, setting};
  model.invariant("calm", [](const Snapshot<Loner>& all) { return !loner_in(all).alarm; });
  return model;
}

Judged alone(const AnyModel& model) {
  return abstracted(model, {.system = {.nodes = 1}, .effort = Effort::quick});
}

void expect_refusal(const AnyModel& model, const std::string& reason) {
  const Judged result = alone(model);
  for (const PropertyResult& it : result.properties) EXPECT_FALSE(is_pass(it.verdict)) << it.name;
  EXPECT_THAT(outcome_of(result, property::mutual_exclusion), testing::HasSubstr(reason));
}

TEST(Refusals, NoneWithoutAReason) {
  for (const Habit habit : {Habit::none, Habit::compares_fences, Habit::keeps_keys}) {
    const Judged result = alone(loner(habit));
    EXPECT_EQ(outcome_of(result, "calm"), "proved");
    EXPECT_EQ(outcome_of(result, property::fence_order), "proved");
    EXPECT_TRUE(result.counters_grow);
  }
}

TEST(Refusals, ReadingAValue) {
  expect_refusal(loner(Habit::reads_timestamp), "value()");
  expect_refusal(loner(Habit::reads_fence), "count()");
  expect_refusal(loner(Habit::hook_reads), "value()");
  const auto small = [](const Snapshot<Loner>& all) { return loner_in(all).clock().value() < 9; };
  expect_refusal(loner(Habit::none).invariant("small", small), "value()");
}

TEST(Refusals, MakingOneFromANumber) {
  for (const Habit habit :
       {Habit::compares_with_constant, Habit::compares_with_ticked_constant,
        Habit::compares_with_largest, Habit::merges_constant, Habit::stores_number,
        Habit::starts_from_number, Habit::hook_compares_with_constant}) {
    SCOPED_TRACE(static_cast<int>(habit));
    expect_refusal(loner(habit), "timestamp from a number");
  }
  expect_refusal(loner(Habit::none, Timestamp{4}), "timestamp from a number");
  const auto small = [](const Snapshot<Loner>& all) {
    return loner_in(all).clock() < Timestamp{9};
  };
  expect_refusal(loner(Habit::none).invariant("small", small), "timestamp from a number");
  EXPECT_THAT(outcome_of(alone(loner(Habit::enters_with_number)), property::fence_order),
              testing::HasSubstr("fence from a number"));
}

TEST(Refusals, TickingInAHook) { expect_refusal(loner(Habit::hook_ticks), "only a handler"); }

TEST(Refusals, KeepingOneOutOfReach) {
  expect_refusal(loner(Habit::compares_copies), "cannot be renamed");
  expect_refusal(loner(Habit::compares_values), "cannot be renamed");
  expect_refusal(loner(Habit::shares_timestamp), "cannot be renamed");
  expect_refusal(loner(Habit::skips_own_comparison), "does not compare it");
  // With fences hidden, the first state stands for every idle one, and its clock is zero.
  const Judged result =
      abstracted(loner(Habit::leaves_its_clock_out),
                 {.system = {.nodes = 1}, .properties = {"calm"}, .effort = Effort::quick});
  EXPECT_THAT(outcome_of(result, "calm"), testing::HasSubstr("does not compare it"));
}

TEST(Refusals, CountingWithoutEnd) {
  expect_refusal(loner(Habit::counts_in_an_integer), "grow without end");
  expect_refusal(loner(Habit::ticks_until_it_passes), "more than 31");
}

TEST(Gaps, TicksThatAreOnlyComparedSeeEveryWidth) {
  EXPECT_EQ(outcome_of(alone(loner(Habit::looks_three_ticks_ahead)), "calm"), "violated");
}

TEST(Gaps, ARunThatIsNotRealGivesNoVerdict) {
  Model<Loner> model = loner(Habit::keeps_a_fixed_gap);
  model.reachable("alarmed", [](const Snapshot<Loner>& all) { return loner_in(all).alarm; });
  const Judged result = alone(model);
  EXPECT_THAT(outcome_of(result, "calm"), testing::HasSubstr("does not replay"));
  EXPECT_THAT(outcome_of(result, "alarmed"), testing::HasSubstr("does not replay"));
  EXPECT_EQ(outcome_of(result, property::mutual_exclusion), "proved");
}

TEST(Gaps, AClockThatIsResetDoesNotGrow) {
  const Judged result = alone(loner(Habit::resets_its_clock));
  EXPECT_EQ(outcome_of(result, "calm"), "proved");
  EXPECT_FALSE(result.counters_grow);
}

TEST(Bounds, AStepThatIsCutWithholdsTheProof) {
  const Judged result = alone(loner(Habit::has_a_bound));
  EXPECT_EQ(outcome_of(result, "calm"), "holds-within-bound");
  EXPECT_EQ(outcome_of(result, property::fence_order), "holds-within-bound");
  const auto within = [](const Snapshot<Loner>& all) { return loner_in(all).within_bound(); };
  EXPECT_EQ(outcome_of(alone(loner(Habit::has_a_bound).invariant("within", within)), "within"),
            "violated");
}

}  // namespace
}  // namespace ringcheck

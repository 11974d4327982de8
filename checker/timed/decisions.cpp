#include "checker/timed/decisions.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace ringcheck::timed {
namespace {

__extension__ using Wide = __int128;

constexpr std::size_t most_decisions = 64;
constexpr std::uint64_t most_runs_of_one_call = 20'000;
/// Leaves room for the sums along any path in a zone.
constexpr std::int64_t largest_length = std::int64_t{1} << 54;

/// Answers the comparisons of one run: the first ones as it is told to, and the rest with no.
class Oracle final : public detail::TimeObserver {
 public:
  Oracle(Terms& terms, std::vector<bool>& answers) : terms_(terms), answers_(answers) {}

  /// Those that could have gone either way. `answers` grows with them.
  std::vector<Test> decided;
  bool has_read = false;
  const char* refusal = nullptr;

  std::int64_t add(std::int64_t word, std::int64_t nanoseconds) override {
    require_within_range(nanoseconds);
    Term term = terms_[word];
    term.offset += nanoseconds;
    return terms_.word_for(term);
  }

  std::int64_t subtract(std::int64_t later, std::int64_t earlier) override {
    const Term left = terms_[later];
    const Term right = terms_[earlier];
    if (of_two_clocks(left, right)) throw_two_clocks();
    if (left.plus == right.plus) return left.offset - right.offset;
    return terms_.word_for({left.plus, right.plus, left.offset - right.offset});
  }

  bool less(TimeKind kind, std::int64_t left_word, std::int64_t right_word) override {
    const Term left = terms_[left_word];
    const Term right = terms_[right_word];
    if (kind == TimeKind::instant && of_two_clocks(left, right)) throw_two_clocks();
    const Wide offset = Wide{left.offset} - right.offset;
    if (offset != static_cast<std::int64_t>(offset) || is_far(static_cast<std::int64_t>(offset)))
      return offset < 0;
    Test test{.offset = static_cast<std::int64_t>(offset)};
    for (const std::optional<Reading>& reading : {left.plus, right.minus}) {
      if (reading) test.plus.push_back(*reading);
    }
    for (const std::optional<Reading>& reading : {left.minus, right.plus}) {
      if (!reading) continue;
      const auto same = std::ranges::find(test.plus, *reading);
      if (same == test.plus.end()) {
        test.minus.push_back(*reading);
      } else {
        test.plus.erase(same);
      }
    }
    return test.plus.empty() && test.minus.empty() ? offset < 0 : answer(test);
  }

  bool equal(TimeKind kind, std::int64_t left, std::int64_t right) override {
    if (kind == TimeKind::instant && of_two_clocks(terms_[left], terms_[right])) return false;
    return std::is_eq(order(kind, left, right));
  }

  std::strong_ordering order(TimeKind kind, const std::int64_t& left,
                             const std::int64_t& right) override {
    if (less(kind, left, right)) return std::strong_ordering::less;
    return less(kind, right, left) ? std::strong_ordering::greater : std::strong_ordering::equal;
  }

  void read(std::int64_t word) override { has_read |= word >= first_symbolic_word; }

 private:
  static bool of_two_clocks(const Term& one, const Term& other) {
    if (one.plus && other.plus) return one.plus->clock != other.plus->clock;
    return (one.plus || other.plus) && !is_far(one.plus ? other.offset : one.offset);
  }

  bool answer(const Test& test) {
    if (!test.is_difference()) {
      const auto earlier = std::ranges::find(decided, test);
      return earlier == decided.end()
                 ? decide(test)
                 : answers_[static_cast<std::size_t>(earlier - decided.begin())];
    }
    if (std::abs(test.offset) > longest_time.count())
      refuse("the model compares a time with a length of over 12 days");
    const std::size_t a = index_of(test.plus[0]);
    const std::size_t b = index_of(test.minus[0]);
    if (!known_.allows(a, b, below(-test.offset))) return false;
    if (!known_.allows(b, a, at_most(test.offset))) return true;
    const bool yes = decide(test);
    known_.constrain(yes ? a : b, yes ? b : a, yes ? below(-test.offset) : at_most(test.offset));
    return yes;
  }

  bool decide(const Test& test) {
    if (decided.size() == most_decisions) refuse("one call makes over 64 comparisons of times");
    if (decided.size() == answers_.size()) answers_.push_back(false);
    decided.push_back(test);
    return answers_[decided.size() - 1];
  }

  /// It throws, since the code may be in a loop that has no end.
  [[noreturn]] void refuse(const char* why) {
    refusal = why;
    throw NoProof{why};
  }

  std::size_t index_of(const Reading& reading) {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(moments_, reading.moment) - moments_.begin());
    if (index < moments_.size()) return index;
    moments_.push_back(reading.moment);
    std::vector<std::size_t> instants(index + 1, Zone::unknown);
    std::iota(instants.begin(), instants.end() - 1, 0);
    known_.select(Zone{known_}, instants);
    if (reading.past) known_.constrain(index, 0, at_most(0));
    return index;
  }

  Terms& terms_;
  std::vector<bool>& answers_;
  /// What the answers so far say of the readings, in nanoseconds of their own clocks.
  Zone known_;
  std::vector<Variable> moments_{Variable{}};
};

}  // namespace

std::int64_t Scale::longest(std::int64_t length, ClockId clock) const {
  // A nanosecond is (under + over) * (under - over) / under units.
  const Wide slow = drift.under + drift.over;
  const Wide fast = drift.under - drift.over;
  const bool exact = clock == ClockId::true_time;
  const Wide units = length * (exact ? slow * fast : length > 0 ? slow : fast);
  const Wide divisor = Wide{coarseness} * (exact ? drift.under : 1);
  const Wide rounded = units / divisor + (units % divisor > 0 ? 1 : 0);
  if (rounded > largest_length || rounded < -largest_length) throw UnitTooFine{};
  return static_cast<std::int64_t>(rounded);
}

Branch Decisions::branch_on(Test test) const {
  Branch branch{std::move(test), Diagram::nothing, Diagram::nothing};
  if (!branch.test.is_difference()) return branch;
  const auto& [plus, minus, offset] = branch.test;
  branch.later = plus[0].moment;
  branch.earlier = minus[0].moment;
  branch.if_yes = below(scale_.longest(-offset, plus[0].clock));
  branch.if_no = at_most(scale_.longest(offset, plus[0].clock));
  return branch;
}

Diagram Decisions::add(Leaf leaf) {
  const auto next = static_cast<Diagram>(~static_cast<std::int32_t>(leaves_.size()));
  const auto [place, is_new] = leaf_ids_.try_emplace(std::move(leaf), next);
  if (is_new) leaves_.push_back(&place->first);
  return place->second;
}

// A comparison that changes nothing is left out, so it splits no zone and keeps no instant alive.
Diagram Decisions::add(Test test, Diagram yes, Diagram no) {
  if (yes == no) return yes;
  const auto [place, is_new] =
      branch_ids_.try_emplace({yes, no, test}, static_cast<Diagram>(branches_.size()));
  if (is_new) {
    Branch& branch = branches_.emplace_back(branch_on(std::move(test)));
    branch.yes = yes;
    branch.no = no;
  }
  return place->second;
}

Diagram Decisions::explore(const std::function<Leaf()>& run) {
  return explore_after({}, run, runs_ + most_runs_of_one_call);
}

Diagram Decisions::explore_after(std::vector<bool> answers, const std::function<Leaf()>& run,
                                 std::uint64_t last_run) {
  if (++runs_ > last_run)
    return add({Leaf::Kind::refusal, "the comparisons of one call have over 20,000 outcomes"});
  const std::size_t given = answers.size();
  Oracle oracle{terms_, answers};
  Leaf leaf;
  try {
    const TimeScope scope{&oracle};
    leaf = run();
  } catch (const NoProof& refusal) {
    leaf = {Leaf::Kind::refusal, refusal.reason};
  } catch (const UserCodeError& error) {
    leaf = {Leaf::Kind::refusal, error.what()};
  }
  // A witness or a breach is no pass anyway, and the reason for one may well print a time.
  if (oracle.has_read && leaf.kind != Leaf::Kind::witness && leaf.note.empty())
    oracle.refusal = takes_a_number;
  if (oracle.decided.size() < given) oracle.refusal = "a call does not repeat what it did before";
  if (oracle.refusal != nullptr) leaf = {Leaf::Kind::refusal, oracle.refusal};

  Diagram diagram = add(std::move(leaf));
  for (std::size_t count = oracle.decided.size(); count > given; --count) {
    answers.resize(count);
    answers.back() = true;
    diagram = add(oracle.decided[count - 1], explore_after(answers, run, last_run), diagram);
  }
  return diagram;
}

std::vector<Diagram> Decisions::all_below(Diagram root) const {
  std::vector<Diagram> all{root};
  std::set<Diagram> seen;
  for (std::size_t next = 0; next < all.size(); ++next) {
    if (is_leaf(all[next])) continue;
    for (const Diagram child : {branch(all[next]).yes, branch(all[next]).no}) {
      if (seen.insert(child).second) all.push_back(child);
    }
  }
  return all;
}

}  // namespace ringcheck::timed

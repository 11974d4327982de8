#include <deque>
#include <random>

#include <gtest/gtest.h>
#include <planted_linearizability.hpp>
#include <ringcheck/linearizability.hpp>

namespace {

using ringcheck::Linearizable;
using ringcheck::NodeId;

struct Read {
  auto operator<=>(const Read&) const = default;
};
struct Write {
  int value;
  auto operator<=>(const Write&) const = default;
  RINGCHECK_FIELDS(value)
};
struct Take {
  auto operator<=>(const Take&) const = default;
};

/// `Take` resets it.
struct Register {
  using Operation = std::variant<Read, Write, Take>;
  [[nodiscard]] int apply(const Read& /*read*/) const { return value; }
  void apply(const Write& write) { value = write.value; }
  int apply(const Take& /*take*/) { return std::exchange(value, 0); }
  auto operator<=>(const Register&) const = default;
  int value = 0;
};

/// `Read` gives its length. Unlike a register, it shows how often an operation took effect.
struct Queue {
  using Operation = Register::Operation;
  [[nodiscard]] int apply(const Read& /*read*/) const { return static_cast<int>(items.size()); }
  void apply(const Write& write) { items.push_back(write.value); }
  int apply(const Take& /*take*/) {
    if (items.empty()) return 0;
    const int first = items.front();
    items.pop_front();
    return first;
  }
  auto operator<=>(const Queue&) const = default;
  std::deque<int> items;
};

constexpr int never = 1000;

/// One operation of a history, with the times of its two events.
struct Span {
  Register::Operation operation;
  int called = 0;
  int returned = never;
  std::optional<int> result{};
};

template <class Object>
std::optional<int> perform(Object& object, const Register::Operation& any) {
  if (const auto* write = std::get_if<Write>(&any)) {
    object.apply(*write);
    return std::nullopt;
  }
  return std::holds_alternative<Read>(any) ? object.apply(Read{}) : object.apply(Take{});
}

/// The definition: tries every order that keeps to real time and has all operations that returned.
template <class Object>
bool has_linearization(const Object& object, const std::vector<Span>& left) {
  int deadline = never;
  for (const Span& span : left) deadline = std::min(deadline, span.returned);
  if (deadline == never) return true;
  for (std::size_t first = 0; first < left.size(); ++first) {
    const Span& span = left[first];
    if (span.called > deadline) continue;
    Object next = object;
    if (perform(next, span.operation) != span.result && span.returned != never) continue;
    std::vector<Span> rest = left;
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(first));
    if (has_linearization(next, rest)) return true;
  }
  return false;
}

enum class Ending { linearizable, violated, disagreement };

/// Compares the two after each event of one random history.
template <template <class> class Monitor, class Object>
Ending compare(unsigned seed) {
  using History = Monitor<Object>;
  std::mt19937 random{seed};
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
  const unsigned callers = 1 + below(3);
  const unsigned abandons_one_in = 2 + below(4);
  History monitor{Object{}};
  std::vector<Span> spans;
  std::map<unsigned, std::size_t> open;
  for (int time = 0; time < 14 && spans.size() < 7; ++time) {
    const unsigned caller = below(callers);
    const NodeId node{caller / 2};
    if (!open.contains(caller) || below(abandons_one_in) == 0) {
      const std::array<Register::Operation, 4> operations{Read{}, Write{1}, Write{2}, Take{}};
      open[caller] = spans.size();
      spans.push_back({operations.at(below(4)), time});
      monitor.observe(node, typename History::Call{spans.back().operation, caller % 2});
    } else {
      Span& span = spans[open.extract(caller).mapped()];
      span.returned = time;
      typename History::Return event{.id = caller % 2};
      if (!std::holds_alternative<Write>(span.operation)) {
        // Most results are possible ones, so that a history gets long before it goes wrong.
        for (unsigned tries = below(4); tries < 4; ++tries) {
          event.result = *(span.result = static_cast<int>(below(3)));
          if (has_linearization(Object{}, spans)) break;
        }
      }
      monitor.observe(node, event);
    }
    const bool right = has_linearization(Object{}, spans);
    if (right == monitor.why_wrong().has_value()) return Ending::disagreement;
    if (!right) return Ending::violated;
  }
  return Ending::linearizable;
}

constexpr unsigned histories = 3000;

template <template <class> class Monitor>
Ending compare_either(unsigned seed) {
  return seed % 2 == 0 ? compare<Monitor, Register>(seed) : compare<Monitor, Queue>(seed);
}

TEST(Linearizable, AgreesWithBruteForceOnRandomHistories) {
  std::map<Ending, unsigned> endings;
  for (unsigned seed = 0; seed < histories; ++seed) {
    const Ending ending = compare_either<Linearizable>(seed);
    ASSERT_NE(ending, Ending::disagreement) << "to repeat, call compare_either(" << seed << ")";
    ++endings[ending];
  }
  EXPECT_GT(endings[Ending::linearizable], histories / 5);
  EXPECT_GT(endings[Ending::violated], histories / 5);
}

TEST(Linearizable, BruteForceCatchesEachPlantedFault) {
  for (int fault = 1; fault <= 8; ++fault) {
    ringcheck::planted::fault = fault;
    bool caught = false;
    for (unsigned seed = 0; seed < histories && !caught; ++seed) {
      caught = compare_either<ringcheck::planted::Linearizable>(seed) == Ending::disagreement;
    }
    EXPECT_TRUE(caught) << "fault " << fault;
  }
}

using History = Linearizable<Register>;

History after(std::initializer_list<std::pair<unsigned, History::Event>> events) {
  History monitor{Register{}};
  for (const auto& [node, any] : events) {
    std::visit([&, id = NodeId{node}](const auto& event) { monitor.observe(id, event); }, any);
  }
  return monitor;
}

TEST(Linearizable, SaysWhatAnImpossibleReturnCouldHaveBeen) {
  const History::Call read{Read{}};
  EXPECT_EQ(after({{0, History::Call{Write{1}}}, {1, read}, {1, History::Return{2}}}).why_wrong(),
            "node 1 returned 2, but its Read could only return 0 or 1");
  EXPECT_EQ(after({{0, History::Call{Write{1}, 7}}, {0, History::Return{1, 7}}}).why_wrong(),
            "node 0 returned 1 (id 7), but its Write(value=1) could only return nothing");
  EXPECT_EQ(after({{0, read}, {1, History::Return{0}}, {0, History::Return{0}}}).why_wrong(),
            "node 1 returned 0, but it has no open call");
}

TEST(Linearizable, LetsAnAbandonedWriteTakeEffectLaterButOnlyOnce) {
  const History::Call take{Take{}};
  History monitor = after({{0, History::Call{Write{1}}},
                           {0, take},
                           {0, History::Return{0}},
                           {0, take},
                           {0, History::Return{1}},
                           {0, take}});
  EXPECT_EQ(monitor.why_wrong(), std::nullopt);
  monitor.observe(NodeId{0}, History::Return{1});
  EXPECT_EQ(monitor.why_wrong(), "node 0 returned 1, but its Take could only return 0");
}

TEST(Linearizable, ForgetsWhatCannotMatter) {
  const History::Call read{Read{}};
  const History::Call write{Write{1}};
  const History::Return done{};
  EXPECT_TRUE(after({{0, write}, {0, done}}) ==
              after({{1, History::Call{Write{2}}}, {1, done}, {0, write}, {0, done}}));
  EXPECT_TRUE(after({{0, read}}) == after({{0, read}, {0, read}}));
}

TEST(Linearizable, HasFewStatesHoweverLongTheHistory) {
  std::set<History> seen{History{Register{}}};
  std::vector<std::pair<History, std::array<bool, 2>>> work{{*seen.begin(), {}}};
  while (!work.empty() && seen.size() < 1000) {
    const auto [monitor, open] = work.back();
    work.pop_back();
    for (const unsigned node : {0U, 1U}) {
      std::vector<History::Event> events{History::Call{Read{}}, History::Call{Write{0}},
                                         History::Call{Write{1}}};
      if (open.at(node)) events = {History::Return{}, History::Return{0}, History::Return{1}};
      for (const History::Event& any : events) {
        auto next = std::pair{monitor, open};
        next.second.at(node) = !open.at(node);
        std::visit([&](const auto& event) { next.first.observe(NodeId{node}, event); }, any);
        if (!next.first.why_wrong() && seen.insert(next.first).second) work.push_back(next);
      }
    }
  }
  EXPECT_TRUE(work.empty()) << seen.size();
}

}  // namespace

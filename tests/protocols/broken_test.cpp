// Random locks with a bug that a shallow search, or one request a node, does not reach. Neither the
// command line nor `passes_check` may pass one.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <ringcheck/testing.hpp>

#include "tests/cli/in_process.hpp"
#include "tests/explorer/random_cases.hpp"

namespace ringcheck::broken_tests {
namespace {

enum class Trigger : std::uint8_t {
  many_grants,
  several_requests,
  requests_after_a_restart,
  never
};
enum class Harm : std::uint8_t { two_inside, forgets, refuses_for_ever, throws, raises_alarm };

struct Bug {
  Trigger trigger;
  unsigned count;
  Harm harm;
  bool counts_without_end;  ///< Then no search is ever complete.
  auto operator<=>(const Bug&) const = default;
};

/// Node 0 lets the nodes in one at a time.
struct Doorman {
  struct Ask {
    Timestamp at{};
    bool is_bad = false;
    auto operator<=>(const Ask&) const = default;
    RINGCHECK_FIELDS(at, is_bad)
  };
  struct Answer {
    bool granted = false;
    auto operator<=>(const Answer&) const = default;
    RINGCHECK_FIELDS(granted)
  };
  struct Done {
    auto operator<=>(const Done&) const = default;
  };
  using Message = std::variant<Ask, Answer, Done>;
  using Out = Effects<Message>;
  static constexpr NodeId door{0};

  Doorman(const ringcheck::Setup& setup, Bug planted)
      : bug(planted), restarted(setup.founders.empty()) {}

  void request(Out& out) {
    const bool counts = bug.trigger == Trigger::several_requests ||
                        (bug.trigger == Trigger::requests_after_a_restart && restarted);
    waits = true;
    if (counts) requests = std::min(requests + 1, bug.count);
    if (bug.counts_without_end) ++all_requests;
    out.send(door, Ask{{}, requests == bug.count});
  }
  static void release(Out& out) { out.send(door, Done{}); }
  void receive(NodeId from, const Ask& ask, Out& out) {
    if (!ask.is_bad && grants < bug.count) return admit(from, out);
    if (bug.harm == Harm::two_inside) out.send(from, Answer{true});
    if (bug.harm == Harm::refuses_for_ever) out.send(from, Answer{false});
    if (bug.harm == Harm::throws) throw std::runtime_error("planted");
    if (bug.harm != Harm::raises_alarm) return;
    alarm = true;
    admit(from, out);
  }
  void receive(NodeId /*from*/, const Answer& answer, Out& out) {
    if (!waits) return;  // It was meant for an earlier life.
    waits = !answer.granted;
    if (answer.granted) return out.enter();
    clock = clock.ticked();
    out.send(door, Ask{clock, true});
  }
  void receive(NodeId from, const Done& /*done*/, Out& out) {
    if (line.empty() || line.front() != from) return;
    line.erase(line.begin());
    if (!line.empty()) out.send(line.front(), Answer{true});
  }
  void admit(NodeId from, Out& out) {
    if (bug.trigger == Trigger::many_grants) grants = std::min(grants + 1, bug.count);
    if (line.empty()) out.send(from, Answer{true});
    line.push_back(from);
  }
  auto operator<=>(const Doorman&) const = default;

  Bug bug;
  bool restarted;
  bool waits = false;
  bool alarm = false;
  unsigned requests = 0;
  unsigned grants = 0;
  unsigned all_requests = 0;
  Timestamp clock;
  std::vector<NodeId> line;
  RINGCHECK_FIELDS(waits, alarm, requests, grants, all_requests, clock, line)
};

/// The one property that the harm breaks. A crash alone breaks others, as this lock never recovers.
std::string property_for(Harm harm) {
  if (harm == Harm::two_inside) return "mutual-exclusion";
  return harm == Harm::forgets || harm == Harm::refuses_for_ever ? "starvation-freedom" : "calm";
}

Model<Doorman> model_with(const Bug& bug, bool durable) {
  Model<Doorman> model{"doorman", bug};
  // This keeps the solver and the order abstraction out.
  if (durable) model.durable(&Doorman::grants);
  return model.invariant("calm", [](const Snapshot<Doorman>& all) {
    return all.node(Doorman::door) == nullptr || !all.node(Doorman::door)->alarm;
  });
}

using BrokenProtocols = cli_tests::InScratchFolder;

TEST_F(BrokenProtocols, NeverPassUnderDefaultSettings) {
  std::set<std::pair<Trigger, Harm>> seen;
  check_cases("broken", 30, [&] {
    const auto trigger = static_cast<Trigger>(pick(0, 2));
    const bool restarts = trigger == Trigger::requests_after_a_restart;
    const Bug bug{trigger, trigger == Trigger::many_grants ? pick(12, 60) : pick(2, 9),
                  static_cast<Harm>(restarts ? pick(3, 4) : pick(0, 4)),
                  trigger == Trigger::several_requests && pick(0, 1) == 0};
    const AnyModel model = model_with(bug, pick(0, 1) == 1);
    // Any fault makes the check try one request first.
    const TestOptions options{.nodes = 2,
                              .crashes = restarts ? 1U : 0U,
                              .restarts = restarts ? 1U : 0U,
                              .reorder = !restarts && pick(0, 1) == 1,
                              .properties = {property_for(bug.harm)}};
    const cli_tests::Finished done = cli_tests::run(
        model,
        fmt::format("--nodes 2 --crashes {0} --restarts {0} --property {1} {2}", options.crashes,
                    options.properties.front(), options.reorder ? "--reorder" : ""));
    RC_LOG() << done.out << done.errors;
    RC_ASSERT(done.status == 1 || (done.status == 3 && bug.counts_without_end));
    RC_ASSERT(!static_cast<bool>(passes_check(model, options)));
    seen.emplace(bug.trigger, bug.harm);
  });
  EXPECT_GE(seen.size(), 9U);
}

// No engine can finish six nodes, and no state of a starving run comes back.
TEST_F(BrokenProtocols, ThatServeTheNewestFirstDoNotPassToADepth) {
  EXPECT_TRUE(fails_check(mutants::coordinator_newest_first(), "starvation-freedom",
                          {.nodes = 6, .depth = 4}));
}

TEST_F(BrokenProtocols, PassWithoutTheirBug) {
  for (const bool durable : {false, true}) {
    const AnyModel model = model_with({Trigger::never, 5, Harm::throws, false}, durable);
    EXPECT_TRUE(passes_check(model, {.nodes = 2}));
    EXPECT_TRUE(passes_check(model, {.nodes = 2, .reorder = true}));
    EXPECT_TRUE(
        passes_check(model, {.nodes = 2, .crashes = 1, .restarts = 1, .properties = {"calm"}}));
  }
}

}  // namespace
}  // namespace ringcheck::broken_tests

// The timed engine on the lock's own classes: they pass as they are, and fail with each planted
// bug.

#include <gmock/gmock.h>
#include <filesystem>
#include <sstream>

#include <unistd.h>

#include "checker/cli/program.hpp"
#include "impl/lock/client/promise.hpp"
#include "impl/lock/membership/model/lease_model.hpp"
#include "tests/cluster/planted/switch.hpp"

namespace ringcheck::runtime {
namespace {

using testing::HasSubstr;

struct Printed {
  int status = 0;
  std::string text;
};

Printed run_on(const AnyModel& model, std::vector<const char*> arguments) {
  Program program{"searched"};
  program.protocols = {{model.name(), "", [&](const OptionValues&) { return model; }}};
  arguments.insert(arguments.begin(), "searched");
  std::ostringstream out;
  const int status = run_program(program, arguments, {out, out});
  return {status, out.str()};
}

/// A counterexample, in a file that lasts as long as this.
class Refutation {
 public:
  Refutation(const AnyModel& model, const char* property, const char* drift = "2%") {
    const Printed found =
        run_on(model, {"--property", property, "--drift", drift, "--trace", path_.c_str()});
    EXPECT_EQ(found.status, 1) << found.text;
    const Printed again = replay(model);
    EXPECT_EQ(again.status, 1) << again.text;
    EXPECT_THAT(again.text, HasSubstr(std::string{"Violated: "} + property));
  }
  Refutation(const Refutation&) = delete;
  Refutation& operator=(const Refutation&) = delete;
  ~Refutation() {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }

  [[nodiscard]] Printed replay(const AnyModel& model) const {
    return run_on(model, {"replay", path_.c_str()});
  }

 private:
  std::string path_ = testing::TempDir() + "searched-" + std::to_string(::getpid()) + ".trace";
};

struct TimingBug {
  std::string_view name;
  const char* property = "down-means-lapsed";
};
std::ostream& operator<<(std::ostream& out, const TimingBug& it) { return out << it.name; }

constexpr TimingBug timing_bugs[] = {
    {"lease from receipt"},
    {"lapse not final"},
    {"lapse clears notes"},
    {"restarted voter forgets"},
    {"no round trip"},
    {"no drift margin"},
    {"no margin on the round"},  // As a former version had it.
    {"lease known late"},
    {"mixed rounds"},
    {"no founding wait", "founder-is-alone"},
    {"no margin on the founding wait", "founder-is-alone"},
    {"old generation is heard", "founder-is-alone"},
    {"lender restarts at once"},
    {"lender returns at once"},
};

class Searched : public testing::TestWithParam<TimingBug> {
  void TearDown() override { sim::planted_bug = {}; }
};

TEST_P(Searched, IsRefutedByARunThatIsHarmlessWithoutIt) {
  const AnyModel model = lease_model();
  sim::planted_bug = GetParam().name;
  const Refutation refutation{model, GetParam().property};
  sim::planted_bug = {};
  const Printed fixed = refutation.replay(model);
  EXPECT_NE(fixed.status, 1) << fixed.text;
}

INSTANTIATE_TEST_SUITE_P(Bugs, Searched, testing::ValuesIn(timing_bugs), [](const auto& test) {
  std::string name{test.param.name};
  std::ranges::replace(name, ' ', '_');
  return name;
});

TEST(SearchedLease, HoldsWhenTheHoldersRoundsOverlap) {
  sim::assertions_on = true;
  const Printed check = run_on(lease_model(2), {"--depth", "unlimited"});
  sim::assertions_on = false;
  EXPECT_EQ(check.status, 0) << check.text;
}

TEST(SearchedLease, FailsJustAboveTheStatedDrift) {
  const Refutation refutation{lease_model(), "down-means-lapsed", "2.5%"};
}

// A client that does not vote, and the member that lends it a lock.

enum class PromiseBug : std::uint8_t { none, from_the_answer, no_margin };

struct Renew {
  unsigned request = 0;
  auto operator<=>(const Renew&) const = default;
  RINGCHECK_FIELDS(request)
};
struct Renewed {
  unsigned request = 0;
  Duration span{};
  auto operator<=>(const Renewed&) const = default;
  RINGCHECK_FIELDS(request, span)
};

/// Node 0 is the member and node 1 the client, which has up to two requests open.
struct LoanNode {
  using Message = std::variant<Renew, Renewed>;
  using Out = Effects<Message>;
  static constexpr NodeId member{0};
  static constexpr NodeId client{1};

  LoanNode(const Setup& setup, PromiseBug planted) : self(setup.self), bug(planted) {}
  void set_term(const unsigned& milliseconds) { term = std::chrono::milliseconds{milliseconds}; }

  [[nodiscard]] std::vector<unsigned> unused_requests() const {
    std::vector<unsigned> all;
    for (unsigned at = 0; self == client && at < asked.size(); ++at) {
      if (!asked[at]) all.push_back(at);
    }
    return all;
  }
  void ask(unsigned request, Out& out) {
    asked[request] = now();
    out.send(member, Renew{request});
  }
  void receive(NodeId /*from*/, const Renew& renew, Out& out) {
    if (freed) return;
    promised = std::max(promised, now() + term);
    const Duration span = promised_span(Time{}, Time{term});
    out.send(client, Renewed{renew.request, bug == PromiseBug::no_margin ? term : span});
  }
  void receive(NodeId /*from*/, const Renewed& answer, Out& /*out*/) {
    const Instant asked_at = *std::exchange(asked[answer.request], std::nullopt);
    promise.extend(bug == PromiseBug::from_the_answer ? now() : asked_at, answer.span);
  }
  [[nodiscard]] bool lends() const { return self == member && !freed; }
  void try_to_free(Out& /*out*/) { freed = now() >= promised; }

  auto operator<=>(const LoanNode&) const = default;

  NodeId self;
  PromiseBug bug;
  Duration term{};  ///< From a request's arrival to the end of the member's lease.
  std::vector<std::optional<Instant>> asked{2};
  BasicPromise<Instant> promise;
  Instant promised;
  bool freed = false;
  RINGCHECK_FIELDS(term, asked, promise, promised, freed)
};

AnyModel loan_model(PromiseBug bug) {
  const auto holds = [](const Snapshot<LoanNode>& all) {
    return all.node(LoanNode::client)->promise.holds(all.now(LoanNode::client));
  };
  Model<LoanNode> model{"loan", bug};
  model.timed({.drift = max_drift}).defaults({.nodes = 2, .links = "unordered"});
  model.initial_states(
      [](std::size_t) { return std::vector<unsigned>{3, 10, 105, 1000, 86'400'000}; },
      &LoanNode::set_term);
  model.action("ask", &LoanNode::unused_requests, &LoanNode::ask);
  model.action("free", &LoanNode::lends, &LoanNode::try_to_free);
  model.invariant("promise-is-kept", [=](const Snapshot<LoanNode>& all) {
    return !(all.node(LoanNode::member)->freed && holds(all));
  });
  model.reachable("client-holds", holds);
  return model;
}

TEST(SearchedPromise, IsKeptAtTheStatedDrift) {
  const Printed check = run_on(loan_model(PromiseBug::none), {});
  EXPECT_EQ(check.status, 0) << check.text;
}

TEST(SearchedPromise, IsBrokenByEachBugAndJustAboveTheStatedDrift) {
  const Refutation late{loan_model(PromiseBug::from_the_answer), "promise-is-kept"};
  const Refutation tight{loan_model(PromiseBug::no_margin), "promise-is-kept"};
  const Refutation drifting{loan_model(PromiseBug::none), "promise-is-kept", "2.5%"};
}

}  // namespace
}  // namespace ringcheck::runtime

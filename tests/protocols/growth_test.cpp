#include <algorithm>
#include <array>
#include <ringcheck/model.hpp>

#include "checker/check/strategy.hpp"
#include "checker/report/json.hpp"
#include "checker/report/text.hpp"
#include "tests/cli/scratch.hpp"
#include "tests/protocols/shipped.hpp"

// A search that cannot end says which parts of the state keep growing, and blames no others.

namespace ringcheck::cli_tests {
namespace {

/// Ricart and Agrawala's algorithm, with plain numbers for clocks.
struct RicartAgrawala {
  struct Ask {
    int stamp = 0;
    auto operator<=>(const Ask&) const = default;
    RINGCHECK_FIELDS(stamp)
  };
  struct Reply {
    auto operator<=>(const Reply&) const = default;
  };
  using Message = std::variant<Ask, Reply>;

  explicit RicartAgrawala(const Setup& setup) : self(setup.self), others(setup.others()) {}
  void request(Effects<Message>& out) {
    stamp = ++clock;
    awaited = others;
    out.send(others, Ask{clock});
  }
  void release(Effects<Message>& out) {
    stamp = 0;
    out.send(std::exchange(deferred, {}), Reply{});
  }
  void receive(NodeId from, const Ask& ask, Effects<Message>& out) {
    clock = std::max(clock, ask.stamp);
    if (stamp != 0 && std::pair{stamp, self} < std::pair{ask.stamp, from})
      return deferred.insert(from);
    out.send(from, Reply{});
  }
  void receive(NodeId from, const Reply& /*reply*/, Effects<Message>& out) {
    awaited.erase(from);
    if (awaited.empty()) out.enter();
  }
  auto operator<=>(const RicartAgrawala&) const = default;

  NodeId self;
  NodeSet others;
  int clock = 0;
  int stamp = 0;
  NodeSet awaited;
  NodeSet deferred;
  RINGCHECK_FIELDS(clock, stamp, awaited, deferred)
};

/// Passes a rumour on to all, however often it has heard it. It may also note who told it.
struct Flood {
  struct Rumour {
    auto operator<=>(const Rumour&) const = default;
  };
  using Message = std::variant<Rumour>;

  Flood(const Setup& setup, bool with_notes) : others(setup.others()), takes_notes(with_notes) {}
  void start(Effects<Message>& out) const { out.send(others, Rumour{}); }
  void receive(NodeId from, const Rumour& rumour, Effects<Message>& out) {
    heard = true;
    if (takes_notes) tellers.push_back(from);
    out.send(others, rumour);
  }
  auto operator<=>(const Flood&) const = default;

  NodeSet others;
  bool takes_notes;
  bool heard = false;
  std::vector<NodeId> tellers;
  RINGCHECK_FIELDS(heard, tellers)
};

/// Finite, but its set, its count and its mask all rise for as long as a search can go.
struct Census {
  struct Here {
    auto operator<=>(const Here&) const = default;
  };
  using Message = std::variant<Here>;

  explicit Census(const Setup& setup) : others(setup.others()) {}
  void start(Effects<Message>& out) const { out.send(others, Here{}); }
  void receive(NodeId from, const Here& /*here*/, Effects<Message>& /*out*/) {
    seen.insert(from);
    ++count;
    mask |= 1U << from.index();
  }
  auto operator<=>(const Census&) const = default;

  NodeSet others;
  NodeSet seen;
  int count = 0;
  unsigned mask = 0;
  RINGCHECK_FIELDS(seen, count, mask)
};

/// Passes a token round, in two steps a node, with a bit for each node that has had it.
struct Roll {
  struct Call {
    std::uint64_t mask = 0;
    bool last = false;
    auto operator<=>(const Call&) const = default;
    RINGCHECK_FIELDS(mask, last)
  };
  using Message = std::variant<Call>;

  explicit Roll(const Setup& setup) : self(setup.self), next((self.index() + 1) % setup.nodes) {}
  void start(Effects<Message>& out) const {
    if (self.index() == 0) out.send(self, Call{});
  }
  void receive(NodeId /*from*/, const Call& call, Effects<Message>& out) const {
    out.send(call.last ? next : self,
             Call{call.mask | std::uint64_t{1} << self.index(), !call.last});
  }
  auto operator<=>(const Roll&) const = default;

  NodeId self;
  NodeId next;
};

template <class P, class... Settings>
AnyModel plain(Settings... settings) {
  return Model<P>{"plain", settings...}.pairwise_invariant("anything",
                                                           [](const P&, const P&) { return true; });
}

struct Explained {
  json growth;  ///< Null if the report has none.
  std::string text;
  bool complete;

  [[nodiscard]] std::vector<std::string> parts() const {
    std::vector<std::string> all;
    for (const json& it : growth)
      all.push_back(it.at("part").get<std::string>() + " " + it.at("name").get<std::string>());
    return all;
  }
};

/// With no depth, the search goes on until it has taken a little memory.
Explained explained(const AnyModel& model, const System& system,
                    std::optional<std::size_t> depth = {}) {
  const Task task{.system = system,
                  .depth = depth,
                  .cutoff = {.max_memory = resident_bytes() + (depth ? 500U << 20U : 16U << 20U)}};
  const std::array checks{check_samples(model.descriptor(), task, Explorer{})};
  const Status status = checks.front().status();
  json report = json::parse(json_report(checks, {&model.descriptor()}, {status}));
  std::string text = verdicts_text(checks, {}, status);
  for (std::size_t at = 0; (at = text.find("\n  ", at)) != std::string::npos;) text.erase(at, 2);
  return {report["results"][0]["growth"], text, checks.front().exploration.value().complete()};
}

TEST(Growth, NamesThePlainClocksOfADeepSearch) {
  const Model<RicartAgrawala> model{"ricart-agrawala"};
  const Explained deep = explained(model, {.nodes = 2}, 300);
  ASSERT_THAT(deep.parts(), ElementsAre("field clock", "field stamp", "message Ask"));
  EXPECT_EQ(deep.growth.at(0).at("measure"), "number");
  EXPECT_EQ(deep.growth.at(0).at("source"), "search");
  // A round of one node raises the clock in four steps, and no step raises it by more than 1.
  const json last = deep.growth.at(0).at("samples").back();
  EXPECT_GE(last.at("size"), last.at("steps").get<int>() / 4);
  EXPECT_LE(last.at("size"), last.at("steps"));
  EXPECT_THAT(deep.text, HasSubstr("Still growing: the field clock"));

  EXPECT_TRUE(explained(model, {.nodes = 2}, 30).growth.is_null());
}

TEST(Growth, SaysWhatWouldBoundAClockWhenMemoryRunsOut) {
  const Model<RicartAgrawala> model{"ricart-agrawala"};
  EXPECT_THAT(explained(model, {.nodes = 2}).text,
              AllOf(HasSubstr("--requests 2"), HasSubstr("within_bound() const"),
                    HasSubstr("ringcheck::Timestamp"), Not(HasSubstr("--links")),
                    HasSubstr("Memory ran out; bound the field clock")));
  EXPECT_TRUE(explained(model, {.nodes = 2, .requests = 2}, 99).complete);
}

TEST(Growth, AsksForFewerRequestsWhereTheirLimitIsTooHigh) {
  EXPECT_THAT(explained(Model<RicartAgrawala>{"many"}, {.nodes = 2, .requests = 50}, 100).text,
              HasSubstr("To end the growth: lower --requests; or "));
}

TEST(Growth, FindsAClockThatAWideSearchHadNoTimeToRaise) {
  const Explained wide = explained(Model<RicartAgrawala>{"wide"}, {.nodes = 5});
  ASSERT_THAT(wide.parts(), ElementsAre("field clock", "field stamp", "message Ask"));
  EXPECT_EQ(wide.growth.at(0).at("source"), "random-run");
}

TEST(Growth, DoesNotAskForTimestampsWhereThereAreSome) {
  EXPECT_THAT(explained(shipped::coordinator(), {.nodes = 3}).text,
              AllOf(HasSubstr("the field clock"), Not(HasSubstr("ringcheck::Timestamp"))));
}

TEST(Growth, NamesTheLinksOfAFlood) {
  const Explained flood = explained(plain<Flood>(false), {.nodes = 3});
  EXPECT_THAT(flood.parts(), AllOf(Not(IsEmpty()), Each(testing::StartsWith("link "))));
  EXPECT_THAT(flood.text,
              AllOf(HasSubstr("Still growing: the link "), HasSubstr("--links persistent"),
                    HasSubstr("within_bound(test) on the model"), Not(HasSubstr("--requests"))));
  EXPECT_TRUE(explained(plain<Flood>(false), {.nodes = 3, .persistent = true}, 99).complete);
}

TEST(Growth, NamesAListThatPersistentLinksLeaveGrowing) {
  const Explained flood = explained(plain<Flood>(true), {.nodes = 3, .persistent = true});
  ASSERT_THAT(flood.parts(), ElementsAre("field tellers"));
  EXPECT_EQ(flood.growth.at(0).at("measure"), "length");
}

TEST(Growth, BlamesNothingInALargeFiniteSpace) {
  for (const std::size_t nodes : {6U, 12U})
    EXPECT_EQ(explained(plain<Census>(), {.nodes = nodes}).growth, json::array()) << nodes;
  const Explained ring = explained(shipped::ring_on_demand(), {.nodes = 16});
  EXPECT_EQ(ring.growth, json::array());
  EXPECT_THAT(ring.text, AllOf(HasSubstr("may be finite"), HasSubstr("check fewer nodes")));
  EXPECT_EQ(explained(plain<Roll>(), {.nodes = 60}, 100).growth, json::array());
}

}  // namespace
}  // namespace ringcheck::cli_tests

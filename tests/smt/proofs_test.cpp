#include "checker/solver/proofs.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <algorithm>
#include <array>
#include <set>

#include "properties/abstraction/orderings.hpp"
#include "properties/mutex/built_in.hpp"
#include "properties/runs/validation.hpp"
#include "tests/mutants/mutants.hpp"
#include "tests/smt/subjects.hpp"

namespace ringcheck::smt {
namespace {

using subjects::Quirk;
using testing::HasSubstr;

/// "proved", or the reason why not. At depth 0 no sampled run can have a say.
std::string proof_of(const ProtocolDescriptor& protocol, std::string_view name,
                     const System& system = {.nodes = 3}) {
  const Judged report = judged(SolverEngine{}, protocol,
                               {.system = system, .depth = 0, .properties = {std::string{name}}});
  const bool proved =
      std::ranges::count(report.properties, Verdict::proved, &PropertyResult::verdict) == 1;
  EXPECT_EQ(report.unproved.size(), proved ? 0 : 1);
  return proved ? "proved" : report.unproved.at(0).reason;
}

constexpr std::array safety{property::mutual_exclusion, property::single_token};
constexpr const char* no_invariant = "no token invariant";

TEST(Proofs, CoverEveryShippedProtocol) {
  for (const ProtocolDescriptor& protocol :
       {subjects::ring(), subjects::on_demand(), subjects::coordinator(),
        subjects::coordinator_ticking_on_messages()}) {
    for (const std::size_t nodes : {1U, 2U, 4U}) {
      for (const std::string_view name : safety) {
        EXPECT_EQ(proof_of(protocol, name, {.nodes = nodes}), "proved")
            << protocol.name << ' ' << nodes << ' ' << name;
      }
    }
  }
}

TEST(Proofs, CoverBothRingsAt64Nodes) {
  for (const std::string_view name : safety) {
    EXPECT_EQ(proof_of(subjects::ring(), name, {.nodes = 64}), "proved");
    EXPECT_EQ(proof_of(subjects::on_demand(), name, {.nodes = 64}), "proved");
  }
  EXPECT_EQ(proof_of(subjects::ring(), property::bounded_overtaking, {.nodes = 64}), "proved");
}

TEST(Proofs, GiveUpOnTablesThatAreTooLarge) {
  EXPECT_THAT(proof_of(subjects::coordinator(), property::mutual_exclusion, {.nodes = 64}),
              HasSubstr("do not close"));
}

TEST(Proofs, RefuseEveryDuplicator) {
  for (const AnyModel& mutant : {mutants::ring_duplicator(), mutants::on_demand_duplicator(),
                                 mutants::coordinator_duplicator(), mutants::ring_late_duplicator(),
                                 mutants::coordinator_late_duplicator()}) {
    for (const std::string_view name : safety) {
      EXPECT_THAT(proof_of(mutant.descriptor(), name, {.nodes = 2}), HasSubstr(no_invariant))
          << mutant.name();
    }
  }
}

TEST(Proofs, DoNotStopAtTheLimitOnRequests) {
  EXPECT_THAT(proof_of(mutants::ring_late_duplicator().descriptor(), property::single_token,
                       {.nodes = 2, .requests = 1}),
              HasSubstr(no_invariant));
}

TEST(Proofs, CoverAProtocolThatSortsTimestampsAndDistrustsItsPeers) {
  for (const Quirk quirk : {Quirk::none, Quirk::throws_at_spare_token}) {
    for (const std::string_view name : safety) {
      EXPECT_EQ(proof_of(subjects::lender(quirk), name), "proved");
    }
  }
}

TEST(Proofs, RefuseWhateverCouldHideADuplicate) {
  const std::vector<std::pair<Quirk, const char*>> reasons{
      {Quirk::reads_timestamp, "reads the value of a timestamp"},
      {Quirk::compares_fences, "compares fence numbers"},
      {Quirk::ticks_in_a_loop, "compares too many timestamps"},
      {Quirk::starts_with_two, no_invariant},
      {Quirk::duplicates_past_its_bound, no_invariant},
      {Quirk::duplicates_by_late_timer, no_invariant},
      {Quirk::duplicates_at_one_clock_value, no_invariant},
      {Quirk::duplicates_by_uncompared_count, "do not close"},
  };
  for (const auto& [quirk, reason] : reasons) {
    for (const std::string_view name : safety) {
      EXPECT_THAT(proof_of(subjects::lender(quirk), name, {.nodes = 2}), HasSubstr(reason))
          << "quirk " << static_cast<int>(quirk);
    }
  }
}

TEST(Proofs, CountAMessageThatOnlySomeStatesTakeForAToken) {
  const ProtocolDescriptor protocol = subjects::lender(Quirk::takes_request_for_token_when_late);
  EXPECT_THAT(proof_of(protocol, property::single_token), HasSubstr(no_invariant));
  EXPECT_EQ(proof_of(protocol, property::mutual_exclusion), "proved");
}

TEST(Proofs, YieldToARunThatContradictsThem) {
  const Judged report = subjects::solve(subjects::lender(Quirk::duplicates_by_global_count),
                                        property::single_token, {.nodes = 2});
  EXPECT_THAT(report.unproved, testing::IsEmpty()) << "the tables were meant to miss the global";
  EXPECT_EQ(report.properties.at(0).verdict, Verdict::violated);
  EXPECT_TRUE(report.discrepancy);
}

TEST(Proofs, CoverLossAndReorderingAndNoOtherFault) {
  const auto under = [](const System& system) {
    return proof_of(subjects::ring(), property::mutual_exclusion, system);
  };
  EXPECT_EQ(under({.faults = {.drops = 2}, .reorder = true}), "proved");
  EXPECT_THAT(under({.faults = {.crashes = 1}}), HasSubstr("crashes"));
  EXPECT_THAT(under({.faults = {.false_suspicions = 1}}), HasSubstr("false-suspicions"));
  EXPECT_THAT(under({.faults = {.duplicates = 1}}), HasSubstr("duplicates"));
  EXPECT_THAT(under({.spares = 1}), HasSubstr("spares"));
}

TEST(Proofs, OfOvertakingFailForSkippersAndForOneEntryLess) {
  ProtocolDescriptor boastful = subjects::ring();
  boastful.claims = [](std::size_t nodes) { return Claims{static_cast<unsigned>(nodes - 2)}; };
  for (const ProtocolDescriptor& protocol : {boastful, mutants::ring_skipper().descriptor(),
                                             mutants::ring_skipper_once().descriptor()}) {
    EXPECT_THAT(proof_of(protocol, property::bounded_overtaking), HasSubstr("do not limit"));
    const PropertyResult result =
        subjects::solve(protocol, property::bounded_overtaking).properties.at(0);
    ASSERT_EQ(result.verdict, Verdict::violated) << protocol.name;
    EXPECT_NE(validate_trace(protocol, result.trace.value()).violation(result.name), nullptr);
  }
}

TEST(Proofs, AreNotClaimedIfZ3GivesUp) {
  Solver hurried{{}, 1};
  Script unwritten;
  const PetriNet net = build_net(subjects::ring(), {}, {});
  EXPECT_THROW((void)prove_at_most_one(net, label::inside, hurried, unwritten), NoProof);
}

class Certificate : public testing::Test {
 protected:
  Certificate() {
    for (const Place& place : net.places) tokens.of.push_back(place.has(label::token) ? 1 : 0);
  }
  const PetriNet net = build_net(subjects::ring(), {.nodes = 3}, {});
  Weights tokens;
};

TEST_F(Certificate, IsRejectedWithAnyOneWeightChanged) {
  ASSERT_TRUE(proves_at_most_one(net, tokens, label::inside));
  for (PlaceId place = 0; place < net.places.size(); ++place) {
    for (const int change : {-1, 1}) {
      Weights wrong = tokens;
      wrong.of[place] += change;
      EXPECT_FALSE(proves_at_most_one(net, wrong, label::inside))
          << net.places[place].text << ' ' << change;
    }
  }
}

TEST_F(Certificate, IsRejectedIfItIsEmptyOrOutOfScale) {
  const auto proves = [&](std::int64_t unit, std::int64_t factor) {
    Weights scaled{unit, tokens.of};
    for (std::int64_t& weight : scaled.of) weight *= factor;
    return proves_at_most_one(net, scaled, label::token);
  };
  EXPECT_TRUE(proves(7, 7));
  EXPECT_FALSE(proves(1, 0)) << "a token weighs nothing";
  EXPECT_FALSE(proves(1, 2)) << "the start weighs enough for two";
  EXPECT_FALSE(proves(0, 0));
  EXPECT_FALSE(proves(INT64_MAX, INT64_MAX));
  EXPECT_FALSE(proves_at_most_one(net, {}, label::token));
}

TEST_F(Certificate, OfOvertakingNeedsRanksThatFallAndStayWithinTheBound) {
  // Node 0 waits. Nodes 1 and 2 may each enter once more as the token comes round.
  Weights ranks;
  for (const Place& place : net.places) {
    const auto ahead = static_cast<std::int64_t>((3 - place.node.index()) % 3);
    const bool entered = place.has(label::inside) && ahead > 0;
    ranks.of.push_back(place.has(label::token) ? ahead - (entered ? 1 : 0) : 0);
  }
  EXPECT_TRUE(proves_overtaking(net, tokens, ranks, NodeId{0}, 2));
  EXPECT_FALSE(proves_overtaking(net, tokens, ranks, NodeId{0}, 1));
  EXPECT_FALSE(proves_overtaking(net, tokens, ranks, NodeId{1}, 2));
  EXPECT_FALSE(proves_overtaking(net, tokens, tokens, NodeId{0}, 2));
  EXPECT_FALSE(proves_overtaking(net, ranks, ranks, NodeId{0}, 2));
}

TEST(Orderings, CodeMeetsEachOrderOfItsTimestampsOnceAndNoImpossibleOne) {
  const auto comparisons = [](const std::array<Timestamp, 4>& stamps) {
    std::vector<int> signs;
    for (const Timestamp& left : stamps) {
      for (const Timestamp& right : stamps) signs.push_back((left > right) - (left < right));
    }
    return signs;
  };
  std::set<std::vector<int>> real;
  for (std::uint64_t digits = 0; digits < 256; ++digits) {
    real.insert(comparisons({Timestamp{digits % 4}, Timestamp{digits / 4 % 4},
                             Timestamp{digits / 16 % 4}, Timestamp{digits / 64}}));
  }
  std::vector<std::vector<int>> tried;
  const std::array<Timestamp, 4> hidden{};
  OrderingEnumerator{}.try_every_order([&](detail::CounterAbstraction& abstraction) {
    const detail::AbstractionScope scope{abstraction};
    tried.push_back(comparisons(hidden));
  });
  std::ranges::sort(tried);
  EXPECT_EQ(tried, std::vector(real.begin(), real.end()));
}

}  // namespace
}  // namespace ringcheck::smt

#include <fmt/format.h>
#include <map>

#include "tests/audit/logged.hpp"

// What the audit finds in logs that it can read.

namespace ringcheck::audit {
namespace {

using property::bounded_overtaking;
using property::fence_order;
using property::mutual_exclusion;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

TEST_F(Logged, AHandOverByMessagePasses) {
  const Audit result = audit({{enter(1), release(), send(1, 1)}, {receive(0, 1), enter(2)}});
  EXPECT_EQ(verdict_of(result, mutual_exclusion), "holds-on-samples");
  EXPECT_EQ(verdict_of(result, fence_order), "holds-on-samples");
  EXPECT_EQ(result.check.status(), Status::passed);
  EXPECT_EQ(result.check.not_checked.size(), 2);
  EXPECT_TRUE(result.lost_holdings.empty());
}

TEST_F(Logged, ATokenSentBeforeTheReleaseIsDrawn) {
  const Audit result = audit({{request(), enter(1), send(1, 1), release()},
                              {request(), receive(0, 1), enter(2), release()}});
  EXPECT_EQ(result.check.status(), Status::violated);
  EXPECT_EQ(result_of(result, mutual_exclusion).note,
            "node 0 enters at node-0.jsonl:4 and node 1 at node-1.jsonl:5, but nothing makes the "
            "release at node-0.jsonl:6 come first");
  EXPECT_EQ(verdict_of(result, fence_order), "unknown");
  EXPECT_EQ(excerpt_text(result.excerpts.at(0)), R"(mutual-exclusion is violated in this schedule:
             node  0   1   (| idle, : waiting, # inside)
   node-0.jsonl:2  o       0 begins life 1
   node-1.jsonl:2  |   o   1 begins life 1
   node-1.jsonl:3  |   o   1 requests
   node-0.jsonl:3  o   :   0 requests
!! node-0.jsonl:4  #   :   0 ENTERS with fence 1
   node-0.jsonl:5  #   :   0 sends message 1 to 1
   node-1.jsonl:4  #-->o   1 gets message 1 from 0
!! node-1.jsonl:5  #   #   1 ENTERS with fence 2
   node-0.jsonl:6  o   #   0 releases
)");
  EXPECT_THAT(audit_json(result), AllOf(HasSubstr(R"("steps")"), HasSubstr("node-1.jsonl")));
}

TEST_F(Logged, AChainOfCausesCountsHoweverLongItIs) {
  for (const bool released_first : {true, false}) {
    std::vector<Lines> nodes{{enter(1), send(1, 0), release()}, {receive(0, 0)}, {}};
    if (released_first) std::swap(nodes[0][1], nodes[0][2]);
    for (int id = 1; id < 200; ++id) {
      nodes[1].insert(nodes[1].end(), {send(2, id), receive(2, id)});
      nodes[2].insert(nodes[2].end(), {receive(1, id), send(1, id)});
    }
    nodes[1].push_back(enter(2));
    EXPECT_EQ(verdict_of(audit(nodes), mutual_exclusion),
              released_first ? "holds-on-samples" : "violated");
  }
}

TEST_F(Logged, AHolderThatIsDeclaredDownIsNoFault) {
  for (const bool noticed : {true, false}) {
    const Audit result = audit({noticed ? Lines{enter(1), lapse()} : Lines{enter(1)},
                                {down(0), send(2, 1)},
                                {receive(1, 1), enter(2)}});
    EXPECT_EQ(verdict_of(result, mutual_exclusion), "holds-on-samples");
    ASSERT_EQ(result.lost_holdings.size(), 1);
    EXPECT_EQ(result.lost_holdings[0].noticed, noticed);
    EXPECT_EQ(result.lost_holdings[0].entered, "node-0.jsonl:3");
    EXPECT_EQ(result.lost_holdings[0].next_entry, "node-2.jsonl:4");
  }
}

TEST_F(Logged, ALaterLifeOrGenerationEndsAHolding) {
  for (const auto& nodes :
       {std::vector<Lines>{{enter(1), begin(2), send(1, 1)}, {receive(0, 1, 2), enter(2)}},
        std::vector<Lines>{{enter(1)}, {down(0, 5), enter(2)}},
        std::vector<Lines>{{begin(2, 3), enter(2)}, {enter(1)}}}) {
    const Audit result = audit(nodes);
    EXPECT_EQ(result.check.status(), Status::passed) << audit_text(result);
    EXPECT_EQ(result.lost_holdings.size(), 1);
  }
}

TEST_F(Logged, ADeathOrLapseExcusesNothingByItself) {
  const std::map<std::string, std::vector<Lines>> cases{
      {"killed after it copied the token", {{enter(1), send(1, 1)}, {receive(0, 1), enter(2)}, {}}},
      {"lapsed, but nobody knew", {{enter(1), lapse()}, {enter(2)}, {}}},
      {"declared down only afterwards", {{enter(1)}, {enter(2), down(0), release()}, {}}},
      {"another node was declared down", {{enter(1)}, {down(2), enter(2)}, {}}},
      {"an earlier life was declared down", {{begin(2), enter(1)}, {down(0, 1), enter(2)}, {}}},
      {"the one who knew never told", {{enter(1)}, {down(0)}, {enter(2)}}},
      {"two heirs", {{enter(1)}, {down(0), enter(2), release()}, {down(0), enter(3), release()}}},
      {"two in a new generation", {{enter(1)}, {begin(2, 1), enter(2)}, {begin(2, 1), enter(3)}}},
      {"one node enters twice", {{enter(1), enter(2), release()}, {}, {}}}};
  for (const auto& [name, nodes] : cases) {
    EXPECT_EQ(verdict_of(audit(nodes), mutual_exclusion), "violated") << name;
  }
}

TEST_F(Logged, ADownThatItsVictimOutlivesIsNotBelieved) {
  const Audit result =
      audit({{enter(1), receive(1, 1), release()}, {down(0), enter(2), send(0, 1)}});
  EXPECT_THAT(blamed(result, failure_detector), ElementsAre("node-1.jsonl:3", "node-0.jsonl:4"));
  EXPECT_EQ(verdict_of(result, mutual_exclusion), "violated");
}

TEST_F(Logged, FencesMustRiseAcrossFailuresToo) {
  for (const Lines& heir :
       {Lines{receive(0, 1), enter(7)}, Lines{down(0), enter(6)}, Lines{begin(2, 1), enter(1)}}) {
    const Audit result = audit({{enter(7), release(), send(1, 1)}, heir});
    EXPECT_EQ(verdict_of(result, mutual_exclusion), "holds-on-samples");
    EXPECT_THAT(blamed(result, fence_order), ElementsAre("node-0.jsonl:3", "node-1.jsonl:4"));
  }
}

TEST_F(Logged, AStatedBoundOnOvertakingIsChecked) {
  const std::vector<Lines> nodes{{enter(1), release(), enter(2), release(), send(1, 1)},
                                 {request(), receive(0, 1), enter(3)}};
  EXPECT_EQ(result_of(audit(nodes, R"(,"overtaking":2)"), bounded_overtaking).worst, 2);
  EXPECT_EQ(audit().check.status(), Status::passed);
  EXPECT_THAT(blamed(audit(nodes, R"(,"overtaking":1)"), bounded_overtaking),
              UnorderedElementsAre("node-1.jsonl:3", "node-0.jsonl:5"));
}

TEST_F(Logged, ARequestThatASendCausesIsOvertakenByTheEntryAfterThatSend) {
  const std::vector<Lines> nodes{{request(), send(1, 1), enter(1), release(), send(1, 2)},
                                 {receive(0, 1), request(), receive(0, 2), enter(2)}};
  EXPECT_EQ(verdict_of(audit(nodes, R"(,"overtaking":0)"), bounded_overtaking), "violated");
}

TEST_F(Logged, AFenceThatGoesMissingBreaksTheirOrder) {
  const Audit found = audit({{enter(1), release(), enter(2), release(), line("enter")}});
  EXPECT_EQ(verdict_of(found, fence_order), "violated");
}

TEST_F(Logged, LogsWithNoEntryExerciseNothing) {
  const Audit idle = audit({{}, {}});
  EXPECT_EQ(verdict_of(idle, mutual_exclusion), "not-exercised");
  EXPECT_THAT(audit_text(idle) + audit_json(idle), Not(HasSubstr("holds")));
}

TEST_F(Logged, GenerationsThatOverlapByTheirOwnClocksGetAWarning) {
  const auto at = [](std::string_view event, int seconds) {
    return line(event, fmt::format(R"("time_us":{})", seconds * 1'000'000));
  };
  const auto warnings = [&](const Lines& older) {
    return audit({older, {begin(2, 4), at("enter", 5), at("release", 6)}}).check.warnings;
  };
  for (const char* leaves : {"release", "end"}) {
    EXPECT_THAT(warnings({at("enter", 1), at(leaves, 8)}),
                ElementsAre(HasSubstr("generations 0 and 4 overlap: the entry at node-1.jsonl:4 is "
                                      "3 s before node-0.jsonl:4")));
  }
  EXPECT_THAT(warnings({at("enter", 7), at("release", 8)}), testing::SizeIs(1));
  version_ = 2;
  EXPECT_THAT(warnings({enter("a", 1), enter("b", 2), release("b"), at("end", 9)}),
              ElementsAre(HasSubstr("overlap"), HasSubstr("show nothing about the lock")));
  EXPECT_THAT(warnings({at("enter", 1), at("release", 2), at("end", 9)}), testing::IsEmpty());
}

TEST_F(Logged, TextFromALogCannotSteerTheTerminal) {
  write({{enter(1), line("end", R"("reason":"\u001b[2J")")}, {enter(2)}});
  for (const std::size_t node : {0U, 1U}) replace(node, "mine", R"(\u001b[2J)");
  EXPECT_THAT(audit_text(audit()), AllOf(HasSubstr("[2J"), Not(HasSubstr("\x1b"))));
}

TEST_F(Logged, TheReplayFindsALineThatTheProtocolWouldNotWrite) {
  const std::string token = line("send", R"("to":1,"life":1,"id":1,"type":"TOKEN",)"
                                         R"("body":{"fence":[0,0],"at":{"epoch":0,"clock":0}})");
  const auto replay = [&](const Lines& lines) {
    write({lines, {}});
    for (const std::size_t node : {0U, 1U}) {
      replace(node, "mine", "ring");
      replace(node, line("begin"), line("begin", R"("founders":[[0,1],[1,1]])"));
    }
    return result_of(audit(), conformance).note;
  };
  const std::string timer = line("timer");
  EXPECT_EQ(replay({timer, token, request()}), "over 2 inputs");
  EXPECT_EQ(replay({timer}), "over 1 input") << "a crash may cut off the effects";
  EXPECT_THAT(replay({timer, request()}), HasSubstr("node-0.jsonl:3, ring sends TOKEN"));
  EXPECT_THAT(replay({timer, send(1, 1)}), AllOf(HasSubstr("jsonl:4"), HasSubstr("instead")));
  EXPECT_THAT(replay({timer, token, send(1, 2)}), HasSubstr("jsonl:5, ring sends no such"));
  EXPECT_THAT(replay({timer, token, timer}), HasSubstr("jsonl:5, ring has no timer"));
  EXPECT_THAT(replay({timer, token, request(), enter(1)}),
              HasSubstr("jsonl:6, ring does not enter"));
  EXPECT_THAT(replay({request(), request()}), HasSubstr("jsonl:3, ring enters, and the log"));
  EXPECT_THAT(replay({request(), enter(1), request()}),
              HasSubstr("jsonl:5, ring takes no request"));
  EXPECT_THAT(replay({enter(1)}), HasSubstr("jsonl:3, ring does nothing without an input"));
}

TEST_F(Logged, EachNameIsALockOfItsOwn) {
  version_ = 2;
  const Lines first{enter("a", 5), enter("b", 6), enter(9), release("a"), send(1, 1), release("b")};
  const Audit sound = audit({first, {enter("c", 1), receive(0, 1), enter("a", 6)}});
  EXPECT_EQ(verdict_of(sound, mutual_exclusion), "holds-on-samples") << audit_text(sound);
  EXPECT_EQ(verdict_of(sound, fence_order), "holds-on-samples");

  const Audit twice = audit({first, {receive(0, 1), enter("b", 7)}});
  EXPECT_THAT(blamed(twice, mutual_exclusion), ElementsAre("node-0.jsonl:4", "node-1.jsonl:4"));
  EXPECT_THAT(audit_text(twice), HasSubstr("1 ENTERS 'b' with fence 7"));
  EXPECT_EQ(verdict_of(audit({first, {receive(0, 1), enter("a", 5)}}), fence_order), "violated");
  EXPECT_EQ(audit({{enter("a", 1), enter("b", 1)}, {down(0), enter("a", 2), enter("b", 2)}})
                .lost_holdings.size(),
            2);
  write({{enter("a", 1), release("b")}});
  EXPECT_THAT(refusal(), HasSubstr("not inside"));

  // Version 1 ignores the field, so there these are entries to one lock.
  version_ = 1;
  EXPECT_EQ(verdict_of(audit({{enter("a", 1)}, {enter("b", 2)}}), mutual_exclusion), "violated");
}

}  // namespace
}  // namespace ringcheck::audit

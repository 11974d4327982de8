#include <fmt/format.h>
#include <random>
#include <set>

#include "tests/audit/logged.hpp"
#include "tests/mutants/mutants.hpp"

// The writer of logs, and the audit of what its rotation leaves.

namespace ringcheck::audit {
namespace {

using property::mutual_exclusion;
using testing::AllOf;
using testing::HasSubstr;

TEST_F(Logged, TheWriterGoesOnAfterACrashAndKeepsASecondWriterOut) {
  const ProtocolDescriptor& ring = shipped().front().descriptor();
  const auto live = [&](Incarnation life) {
    log::Writer writer{folder_.path(), ring, NodeId{0}, 1};
    writer.write(log::Begin{{{NodeId{0}, life}, 1, {}}});
    writer.write(log::StepRecord{{InputKind::start}});
    EXPECT_THROW((log::Writer{folder_.path(), ring, NodeId{0}, 1}), InputError);
  };
  live(Incarnation{1});
  rewrite(0, text_of(file(0)) + R"({"event":"requ)");
  live(Incarnation{2});
  EXPECT_EQ(audit().events, 4);
  EXPECT_THROW((log::Writer{file(0) / "under-a-file", ring, NodeId{0}, 1}), InputError);
}

TEST_F(Logged, TheWriterRotatesWithinItsLimitAndTheRestIsAudited) {
  const ProtocolDescriptor& ring = shipped().front().descriptor();
  EXPECT_THROW((log::Writer{folder_.path(), ring, NodeId{0}, 2, 1000}), InputError);
  const std::array peers{Peer{NodeId{0}}, Peer{NodeId{1}}};
  std::array writers{log::Writer{folder_.path(), ring, peers[0], 2, log::least_limit},
                     log::Writer{folder_.path(), ring, peers[1], 2, log::least_limit}};
  for (const Peer peer : peers) writers.at(peer.node.index()).write(log::Begin{{peer, 2, {}}});
  const std::string name(2000, 'n');
  std::uint64_t turn = 0;
  const auto take_turns_until = [&](std::uint64_t last) {
    for (; turn < last; ++turn) {
      const Peer other = peers.at(1 - turn % 2);
      log::NamesRecord entry{.entered = {{name, turn + 1}}};
      if (turn > 0) entry.received = {other, turn};
      writers.at(turn % 2).write(entry);
      writers.at(turn % 2).write(log::NamesRecord{.released = {name}, .sent = {{other, turn + 1}}});
    }
  };
  take_turns_until(200);
  EXPECT_TRUE(fs::exists(file(0).string() + ".2"));
  EXPECT_EQ(audit().entries, 200);
  EXPECT_EQ(verdict_of(audit(), conformance), "not-exercised");

  take_turns_until(700);
  std::uintmax_t bytes = 0;
  for (const fs::path& path : fs::directory_iterator{folder_.path()}) bytes += fs::file_size(path);
  EXPECT_THAT(bytes,
              AllOf(testing::Gt(log::least_limit * 7 / 4), testing::Le(2 * log::least_limit)));
  EXPECT_EQ(verdict_of(audit(), mutual_exclusion), "holds-on-samples");
  EXPECT_THAT(audit_text(audit()), HasSubstr("Rotation has deleted the start of 2 logs"));

  writers[0].write(log::NamesRecord{.entered = {{name, 1000}}});
  writers[1].write(log::NamesRecord{.entered = {{name, 1001}}});
  EXPECT_EQ(verdict_of(audit(), mutual_exclusion), "violated");
}

/// What rotation has left of a run: each node is in its first life, and its log starts at 100 s.
class Truncated : public Logged {
 protected:
  Audit audit(const std::vector<Lines>& nodes) {
    version_ = 2;
    write(nodes, R"(,"continued":true,"life":1,"time_us":100000000)");
    for (std::size_t node = 0; node < nodes.size(); ++node) replace(node, line("begin"), "");
    return Logged::audit();
  }
  static Lines at(int seconds, Lines lines) {
    for (std::string& it : lines) it.insert(1, fmt::format(R"("time_us":{}000000,)", seconds));
    return lines;
  }
};

TEST_F(Truncated, AHoldingWhoseEntryIsDeletedStillKeepsOthersOut) {
  const Lines heir{receive(0, 1), enter("a", 2), release("a"), send(0, 1)};
  const Audit twice = audit({{send(1, 1), receive(1, 1), release("a")}, heir});
  EXPECT_THAT(blamed(twice, mutual_exclusion),
              testing::ElementsAre("node-0.jsonl:1", "node-1.jsonl:4"));

  const Audit sound = audit({{release("a"), send(1, 1), receive(1, 1)}, heir});
  EXPECT_EQ(verdict_of(sound, mutual_exclusion), "holds-on-samples");
  EXPECT_EQ(sound.check.status(), Status::passed);
  EXPECT_THROW(audit({{release("a"), release("a")}}), InputError);
}

TEST_F(Truncated, ClustersThatNeverMeetDoNotPassForOneThatFollowedTheOther) {
  const auto holders_at = [&](int seconds) {
    write({{}, {}, at(seconds, {enter(7), release()})});
    const std::string whole = take(2);
    audit({at(200, {enter(8), release(), send(1, 1), receive(1, 1)}),
           at(200, {receive(0, 1), enter(9), release(), send(0, 1)}),
           {}});
    rewrite(2, whole);
    return Logged::audit();
  };
  // A deleted line may have said that node 2 was down, but not if it still ran long afterwards.
  EXPECT_EQ(holders_at(50).check.status(), Status::passed);
  const Audit split = holders_at(200);
  EXPECT_EQ(split.check.status(), Status::inconclusive);
  EXPECT_THAT(result_of(split, mutual_exclusion).note, HasSubstr("node-2.jsonl:3"));
}

TEST_F(Truncated, LeavingOutAllButOneNodesEntriesIsNoPass) {
  write({{}, {enter(7), release()}});
  const std::string whole = take(1);
  audit({{enter(8), release()}, {}});
  rewrite(1, whole);
  EXPECT_EQ(Logged::audit().check.status(), Status::inconclusive);
}

/// Deletes a random part of the first third of each log, as rotation would have.
void delete_starts(const fs::path& folder, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  for (const fs::path& path : std::set<fs::path>{fs::directory_iterator{folder}, {}}) {
    const std::string text = text_of(path);
    std::size_t cut = text.find("\n{\"event\":\"receive", random() % (text.size() / 3));
    if (cut == std::string::npos || random() % 4 == 0) continue;
    const std::size_t life = text.find(R"(,"life")", text.rfind(R"("begin")", cut));
    write_output(path, text.substr(0, text.find('}')) + R"(,"continued":true)" +
                           text.substr(life, text.find(R"(,"founders")", life) - life) + '}' +
                           text.substr(cut));
  }
}

TEST(RandomRuns, WhoseStartsAreDeletedKeepTheirVerdicts) {
  std::size_t caught = 0;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const Scratch folder;
    const bool sound = seed < 18;
    const AnyModel model = sound ? shipped()[seed % 3] : mutants::ring_duplicator();
    const unsigned crashes = seed % 2 == 0 ? 0 : 3;
    LoggedRun{folder.path(), model.descriptor(), {.nodes = 3, .faults = {crashes, crashes}}, seed}
        .run_to(500);
    delete_starts(folder.path(), seed);
    const Audit audit = audit_logs(folder.path(), {model});
    if (sound) {
      EXPECT_EQ(audit.check.status(), Status::passed) << "seed " << seed << audit_text(audit);
    } else if (verdict_of(audit, mutual_exclusion) == "violated") {
      ++caught;
    }
  }
  EXPECT_GT(caught, 2);
}

}  // namespace
}  // namespace ringcheck::audit

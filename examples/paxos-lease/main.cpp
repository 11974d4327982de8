// PaxosLease (Trencséni, Gazsó and Reinhardt): Paxos for a lease, with no disk. An acceptor forgets
// a proposal when its lease is over, and after a restart it stays silent for as long as one lasts.

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <variant>

#include <ringcheck/checker.hpp>

using namespace std::chrono_literals;
using ringcheck::Instant;
using ringcheck::NodeId;
using ringcheck::NodeSet;

constexpr double drift = 0.01;
constexpr auto lease = 10s;
// A slow holder's lease takes 10 s / 0.99, in which a fast acceptor counts 10.203 s.
constexpr auto lease_and_margin = 10'300ms;

struct Prepare {
  int ballot = 0;
  auto operator<=>(const Prepare&) const = default;
  RINGCHECK_FIELDS(ballot)
};
// Says that the acceptor has no proposal, and will take none with a lower ballot.
struct Promise {
  int ballot = 0;
  auto operator<=>(const Promise&) const = default;
  RINGCHECK_FIELDS(ballot)
};
struct Propose {
  int ballot = 0;
  auto operator<=>(const Propose&) const = default;
  RINGCHECK_FIELDS(ballot)
};
struct Accepted {
  int ballot = 0;
  auto operator<=>(const Accepted&) const = default;
  RINGCHECK_FIELDS(ballot)
};
using Messages = std::variant<Prepare, Promise, Propose, Accepted>;
using Out = ringcheck::Effects<Messages>;

struct Acceptor {
  using Message = Messages;

  explicit Acceptor(const ringcheck::Setup& setup) : silent(setup.founders.empty()) {}

  void start(Out&) {
    if (silent) busy_until = ringcheck::now() + lease_and_margin;
  }
  void receive(NodeId from, const Prepare& prepare, Out& out) {
    if (silent || prepare.ballot < promised) return;
    promised = prepare.ballot;
    if (!busy_until) out.send(from, Promise{prepare.ballot});
  }
  void receive(NodeId from, const Propose& propose, Out& out) {
    if (silent || propose.ballot < promised) return;
    promised = propose.ballot;
    busy_until = ringcheck::now() + lease_and_margin;
    out.send(from, Accepted{propose.ballot});
  }
  void forget(Out&) {
    busy_until.reset();
    silent = false;
  }

  auto operator<=>(const Acceptor&) const = default;

  bool silent;
  int promised = 0;
  std::optional<Instant> busy_until;
  RINGCHECK_FIELDS(silent, promised, busy_until)
};

enum class Stage { idle, preparing, proposing, holding };
std::string to_string(Stage stage) {
  return std::array{"idle", "preparing", "proposing", "holding"}.at(static_cast<unsigned>(stage));
}

struct Proposer {
  using Message = Messages;

  Proposer(const ringcheck::Setup& setup, int ballots, bool with_bug)
      : acceptors(setup.roles[1]),
        next_ballot(static_cast<int>(setup.self.node.index()) + 1),
        last_ballot(ballots),
        bug(with_bug) {}

  // It may give up a ballot or a lease at any time. The two proposers' ballots take turns.
  bool has_a_ballot() const { return next_ballot <= last_ballot; }
  void ask(Out& out) {
    ballot = next_ballot;
    next_ballot += 2;
    expiry = ringcheck::now() + lease;
    begin(Stage::preparing);
    out.send(acceptors, Prepare{ballot});
  }
  void receive(NodeId from, const Promise& promise, Out& out) {
    if (stage != Stage::preparing || promise.ballot != ballot || !makes_majority(from)) return;
    begin(Stage::proposing);
    out.send(acceptors, Propose{ballot});
  }
  void receive(NodeId from, const Accepted& answer, Out&) {
    if (stage != Stage::proposing || answer.ballot != ballot || !makes_majority(from)) return;
    begin(Stage::holding);
    // The bug: the answers may be old, and the acceptors' timers have run since they were sent.
    if (bug) expiry = ringcheck::now() + lease;
  }
  bool holds(Instant now) const { return stage == Stage::holding && now < expiry; }

  void begin(Stage next) {
    stage = next;
    answered = {};
  }
  bool makes_majority(NodeId from) {
    answered.insert(from);
    return 2 * answered.size() > acceptors.size();
  }

  auto operator<=>(const Proposer&) const = default;

  NodeSet acceptors;
  int next_ballot;
  int last_ballot;
  bool bug;
  int ballot = 0;
  Stage stage = Stage::idle;
  NodeSet answered;  // In this stage.
  Instant expiry;
  RINGCHECK_FIELDS(ballot, stage, answered, expiry)
};

using PaxosLease = ringcheck::Roles<Proposer, Acceptor>;
using Snapshot = ringcheck::Snapshot<PaxosLease>;

int holders(const Snapshot& all) {
  int count = 0;
  for (const NodeId id : all.nodes<Proposer>())
    count += all.node<Proposer>(id)->holds(all.now(id)) ? 1 : 0;
  return count;
}

bool lease_changes_hands(const Snapshot& all) {
  return std::ranges::all_of(
             std::array{NodeId{0}, NodeId{1}},
             [&](NodeId id) { return all.node<Proposer>(id)->stage == Stage::holding; }) &&
         holders(all) > 0;
}

int main(int argc, char** argv) {
  const ringcheck::Option bug{
      .name = "bug", .help = "With 1, the holder's timer starts at the quorum", .most = 1};
  const ringcheck::Option ballots{.name = "ballots",
                                  .help = "Ballots of both proposers together",
                                  .initial = 3,
                                  .least = 2,
                                  .most = 20};
  return ringcheck::checker_main(
      argc, argv, {bug, ballots}, [](const ringcheck::OptionValues& values) {
        ringcheck::Model<PaxosLease> model{"paxos-lease", values.at("ballots"),
                                           values.at("bug") == 1};
        model.role<Proposer>("proposer", 2).role<Acceptor>("acceptor", 3).only_crashing<Acceptor>();
        model.timed({.drift = drift}).defaults({.links = "unordered"});
        model.action("ask", &Proposer::has_a_ballot, &Proposer::ask);
        model.deadline("forget", &Acceptor::busy_until, &Acceptor::forget);
        model.invariant("one-holder", [](const Snapshot& all) { return holders(all) <= 1; });
        model.reachable("lease-changes-hands", lease_changes_hands);
        return model;
      });
}

// The named locks, with the driver and the view change that ship, under the explorer.

#include <gmock/gmock.h>

#include <ringcheck/detail/view_change.hpp>
#include <ringcheck/model.hpp>

#include "impl/lock/names/names_driver.hpp"
#include "tests/explorer/explored.hpp"

namespace ringcheck::sim {
namespace {

using runtime::NameMessage;
using runtime::Names;
using runtime::Wish;

enum class NameFault : std::uint8_t {
  none,
  holds_not_reported,
  no_wait_for_reports,
  releases_lost
};

struct AboutNames {
  std::vector<NameMessage> batch;
  auto operator<=>(const AboutNames&) const = default;
  RINGCHECK_FIELDS(batch)
};

/// The checker's requests and releases are for the name "x", so its own properties judge that one.
/// The timer plays an application that takes "y" at any moment, and gives it up at any moment,
/// granted or not.
class TwoNames {
 public:
  using Message = detail::ViewChange::MessageWith<AboutNames>;
  using Out = Effects<Message>;

  /// Each life of each of `users` makes that many `moves` with "y". Its last request waits, and any
  /// before that is only for a free lock.
  TwoNames(const ringcheck::Setup& setup, NodeSet users, unsigned moves, NameFault fault,
           std::size_t batch)
      : view_change_(setup),
        moves_left_(users.contains(setup.self) ? moves : 0),
        fault_(fault),
        batch_(batch) {}

  void start(Out& out) {
    view_change_.start(out);
    follow(out);
  }
  void request(Out& out) {
    run(out, [&](auto& effects) { names_.request("x", Wish::wait, effects); });
  }
  void release(Out& out) {
    run(out, [&](auto& effects) { names_.give_up("x", effects); });
  }
  [[nodiscard]] bool timer_armed() const { return moves_left_ > 0; }
  void timer(Out& out) {
    const unsigned move = moves_left_--;
    run(out, [&](auto& effects) {
      if (move % 2 == 1) return names_.give_up("y", effects);
      names_.request("y", move > 2 ? Wish::if_free : Wish::wait, effects);
    });
  }
  void receive(Peer from, AboutNames body, Out& out) {
    using Kind = NameMessage::Kind;
    std::erase_if(body.batch, [&](const NameMessage& it) {
      return (fault_ == NameFault::holds_not_reported && it.kind == Kind::hold) ||
             (fault_ == NameFault::releases_lost && it.kind == Kind::release);
    });
    Host host{*this, out};
    driver_.deliver(from, body.batch, host);
  }
  void receive(Peer from, const detail::MarkedRecovery auto& body, Out& out) {
    if (view_change_.accepts(from, body)) std::ignore = view_change_.receive(from, body, {}, out);
    follow(out);
  }
  void peer_down(Peer peer, Out& out) {
    std::ignore = view_change_.peer_down(peer, out);
    follow(out);
  }

  [[nodiscard]] bool knows_down(Peer peer) const { return view_change_.view().knows_down(peer); }
  [[nodiscard]] Standing standing() const { return view_change_.standing(); }
  [[nodiscard]] const Names& names() const { return names_; }
  auto operator<=>(const TwoNames&) const = default;

 private:
  struct Host final : runtime::NamesHost {
    Host(TwoNames& owner, Out& effects) : node(owner), out(effects) {}
    Names& names() override { return node.names_; }
    void accept(const Names::Effects& effects) override {
      for (const auto& [name, fence] : effects.entered) {
        if (name == "x") out.enter(fence);
      }
    }
    [[nodiscard]] std::size_t room(Peer /*to*/) const override { return node.batch_; }
    void send(Peer to, std::vector<NameMessage> batch) override {
      out.send(to, AboutNames{std::move(batch)});
    }

    TwoNames& node;
    Out& out;
  };

  void follow(Out& out) {
    Host host{*this, out};
    const RingView view = view_change_.ring_view();
    driver_.follow(view_change_.view().self(), standing(), view, host);
    if (fault_ != NameFault::no_wait_for_reports || !view_change_.active()) return;
    for (const Peer peer : view.members) {
      driver_.deliver(peer, {{NameMessage::Kind::reported, view.epoch}}, host);
    }
  }
  void run(Out& out, const auto& handler) {
    Names::Effects effects;
    handler(effects);
    Host host{*this, out};
    driver_.apply(std::move(effects), host);
  }

  detail::ViewChange view_change_;
  Names names_;
  runtime::NamesDriver driver_;
  unsigned moves_left_;
  NameFault fault_;
  std::size_t batch_;
  RINGCHECK_FIELDS_AND_VIEW_CHANGE(names_, driver_, moves_left_)
};

std::size_t holders(const Snapshot<TwoNames>& cluster, const std::string& name) {
  std::size_t count = 0;
  for (const NodeId id : cluster.nodes()) {
    const TwoNames* node = cluster.node(id);
    if (node != nullptr && node->names().phase(name) == Phase::inside) ++count;
  }
  return count;
}

/// The names of the properties that do not hold, after a complete search. With batches of one,
/// any step may come between two messages.
std::vector<std::string> failures(const System& system, NodeSet users, unsigned moves,
                                  NameFault fault = NameFault::none, std::size_t batch = 1) {
  Model<TwoNames> model{"two-names", users, moves, fault, batch};
  model.invariant("one-holder-of-y", [](const auto& all) { return holders(all, "y") <= 1; });
  model.reachable("both-held",
                  [](const auto& all) { return holders(all, "x") * holders(all, "y") == 1; });
  const Explored found = explore(
      model.descriptor(), {.system = system,
                           .properties = {"mutual-exclusion", "fence-order", "deadlock-freedom",
                                          "starvation-freedom", "one-holder-of-y", "both-held"}});
  EXPECT_TRUE(fault != NameFault::none || found.complete());
  EXPECT_EQ(found.properties.size(), 6);
  std::cout << found.states << " states\n";
  std::vector<std::string> failed;
  for (const PropertyResult& result : found.properties) {
    const bool fails = fault == NameFault::none ? result.verdict != Verdict::holds
                                                : result.verdict == Verdict::violated;
    if (fails) failed.push_back(result.name);
  }
  return failed;
}

constexpr Faults crash_and_restart{.crashes = 1, .restarts = 1};

TEST(TwoNamesExplored, HoldAtTwoNodesUnderACrashAndARestart) {
  EXPECT_THAT(
      failures({.nodes = 2, .requests = 1, .faults = crash_and_restart}, NodeSet::first(2), 4),
      testing::IsEmpty());
}

TEST(TwoNamesExplored, HoldWithWholeBatches) {
  EXPECT_THAT(failures({.nodes = 2, .requests = 1, .faults = crash_and_restart}, NodeSet::first(2),
                       2, NameFault::none, runtime::max_names),
              testing::IsEmpty());
}

TEST(TwoNamesExplored, HoldAtThreeNodesUnderACrash) {
  const bool thorough = std::getenv("RINGCHECK_THOROUGH") != nullptr;
  EXPECT_THAT(failures({.nodes = 3,
                        .requests = 1,
                        .faults = thorough ? crash_and_restart : Faults{.crashes = 1}},
                       NodeSet::first(3).without(NodeId{0}), 2),
              testing::IsEmpty());
}

TEST(TwoNamesExplored, FailWithoutTheirRules) {
  using testing::IsSupersetOf;
  const System system{.nodes = 2, .spares = 1, .requests = 1};
  for (const NameFault fault : {NameFault::holds_not_reported, NameFault::no_wait_for_reports}) {
    EXPECT_THAT(failures(system, NodeSet::first(2), 2, fault),
                IsSupersetOf({"mutual-exclusion", "one-holder-of-y"}));
  }
  EXPECT_THAT(failures({.nodes = 2, .requests = 1}, NodeSet::first(2), 2, NameFault::releases_lost),
              IsSupersetOf({"deadlock-freedom"}));
}

}  // namespace
}  // namespace ringcheck::sim

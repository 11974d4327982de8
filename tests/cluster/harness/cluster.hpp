#pragma once

#include <functional>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "impl/lock/formats/frame.hpp"
#include "impl/lock/session/member.hpp"

// A deterministic simulation of the lock's members, with their clocks, disks and network.

namespace ringcheck::sim {

/// True time, in leases.
using Leases = double;
using runtime::Notice;
using runtime::Packet;

/// A check of the cluster, or an expectation of a script, has failed.
class Broken : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};
void require(bool holds, std::string_view otherwise);
/// Prints a line if RINGCHECK_TRACE is set.
void trace(Leases now, std::size_t node, std::string_view what);

/// The three shipped protocols.
[[nodiscard]] const std::vector<const detail::ProtocolDescriptor*>& protocols();

/// The path from one node to another.
struct Wire {
  bool cut = false;
  Leases lag = 0;
  double loss = 0;
  double repeats = 0;
  bool loses_exists = false;
};

/// One frame on one wire.
struct Hop {
  std::size_t from = 0;
  std::size_t to = 0;
  const Packet& packet;
  const std::string& frame;

  template <class Body>
  [[nodiscard]] const Body* is() const {
    return std::get_if<Body>(&packet.body);
  }
};

/// The settings that an operator changes.
struct Terms {
  std::size_t nodes = 3;
  Leases lease = 1;
  bool operator==(const Terms&) const = default;
};

/// What an application does with one named lock.
struct NamedUse {
  runtime::Wish wish = runtime::Wish::none;  ///< While it waits.
  std::optional<std::uint64_t> guard;
  unsigned entries = 0;
  unsigned refusals = 0;
  unsigned turn = 0;
};

/// A machine, with the application that runs on it.
struct Host {
  // These three take effect at the next start.
  NodeId id;  ///< Its own place, unless it is the twin of another.
  Terms terms;
  runtime::Place place;
  /// The share of its frames for a twinned id that go to the twin, which is the last host. Twins
  /// share a Redis list, and over TCP each sender has the address of one.
  double to_twin = 0.5;

  std::optional<runtime::Member> member;
  std::optional<std::string> state_file;
  Leases write_time = 0.002;
  double clock_rate = 1;
  Leases clock_offset = 0;
  Leases paused_until = 0;
  /// It takes and releases the lock again and again, and now and then gives up waiting.
  bool busy = true;

  bool waiting = false;
  std::optional<std::uint64_t> guard;  ///< The fence, until it releases or is told of a loss.
  std::vector<NamedUse> names;
  unsigned entries = 0;
  unsigned losses = 0;
  unsigned member_lapses = 0;
  unsigned lapses = 0;
  std::string failure;

  // The cluster's own bookkeeping.
  unsigned boots = 0;
  std::optional<runtime::FrameCodec> codec;
  Leases lease_end = 0;  ///< As of its last input.
  unsigned turn = 0;     ///< Rises when the application's pending step is called off.
  runtime::Time alarm = runtime::never;
  std::optional<std::string> being_written;
  bool in_ring = false;
  Incarnation last_incarnation = Incarnation::none;
  bool may_reuse_incarnations = false;
  std::map<Incarnation, Leases> called_down;
  std::map<Peer, log::MessageId> last_received;
};

struct ClusterConfig {
  const detail::ProtocolDescriptor* protocol = nullptr;
  std::size_t nodes = 3;
  std::uint64_t seed = 0;
  runtime::FenceLayout fence{};
  std::size_t names = 0;   ///< How many named locks each application uses, beside the one lock.
  std::size_t spares = 0;  ///< Hosts beyond `nodes`, to grow into or to run a twin.
  /// A guard then stays valid until the end of its lease, even if its host is killed.
  bool lends_guards = false;
};

/// Real members on virtual time, with clocks that drift by up to 2%. After every input it checks
/// that each lock has at most one valid guard, its fences rise, no incarnation that was called down
/// still has a lease, links deliver once and in order, and nothing is used before it is stored.
/// Throws `Broken`.
class Cluster {
 public:
  explicit Cluster(const ClusterConfig& plan);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  void run_for(Leases span);
  /// Returns how long it took, or throws if that is more than `limit`.
  Leases run_until(const std::function<bool()>& done, Leases limit, std::string_view otherwise);
  void after(Leases delay, std::function<void()> action);

  /// Each of these does nothing if the node is not in a state to do it.
  void start(std::size_t node);
  void kill(std::size_t node);
  void close(std::size_t node);
  void pause(std::size_t node, Leases span);
  void acquire(std::size_t node);
  void cancel(std::size_t node);
  void release(std::size_t node);
  void acquire_name(std::size_t node, std::size_t name, runtime::Wish wish = runtime::Wish::wait);
  void give_up_name(std::size_t node, std::size_t name);
  void inject(std::size_t to, const std::string& frame);

  /// Kills the node if it runs, and starts it with these settings.
  void restart_with(std::size_t node, Terms terms);
  /// Kills the node, and deletes its state file.
  void wipe(std::size_t node);

  void start_all();
  void kill_all();
  /// Cuts the wires into `side`, out of it, or both.
  void isolate(NodeSet side, bool inward = true, bool outward = true);
  void isolate(std::size_t node, bool inward = true, bool outward = true);
  void cut(std::size_t one, std::size_t other);
  void heal();

  [[nodiscard]] Host& operator[](std::size_t node) { return hosts_[node]; }
  [[nodiscard]] Wire& wire(std::size_t from, std::size_t to) { return wires_[from * size() + to]; }
  [[nodiscard]] std::size_t size() const { return hosts_.size(); }
  [[nodiscard]] const ClusterConfig& plan() const { return plan_; }
  [[nodiscard]] Leases now() const { return now_; }
  /// What the node's guard would answer now.
  [[nodiscard]] bool holds(std::size_t node) const;
  [[nodiscard]] bool holds_name(std::size_t node, std::size_t name) const;
  [[nodiscard]] runtime::StoredState stored(std::size_t node) const;
  [[nodiscard]] std::string obstacle(std::size_t node) const;
  [[nodiscard]] bool all_active() const;
  [[nodiscard]] std::uint64_t last_fence() const { return last_fence_; }
  /// Of any lock.
  [[nodiscard]] std::uint64_t highest_fence() const;
  /// The node that last founded or announced a ring.
  [[nodiscard]] std::size_t leader() const { return leader_; }
  [[nodiscard]] double between(double least, double most);
  [[nodiscard]] std::size_t pick(std::size_t count) { return random_() % count; }

  /// Sees each frame that is sent. It is lost unless this returns true.
  std::function<bool(const Hop&)> filter;
  std::function<void(const Notice&)> on_notice;
  std::function<void(std::size_t node)> on_entry;
  Leases least_latency = 0.001;
  Leases most_latency = 0.005;
  /// The share of a busy application's entries that last up to three leases.
  double long_holds = 0;
  /// The share of its waits that it gives up after a short time.
  double give_ups = 0.1;
  /// If so, they are up to a fifth of a lease off. If not, each start has one that is unset, or is
  /// off by up to a day.
  bool wall_clocks_are_right = false;
  Leases wall_clock_at_start = 0;
  bool may_differ = false;  ///< Whether members may have different settings.
  bool may_forget = false;  ///< Whether every record of the latest generation may be lost.
  bool may_fail = false;    ///< Whether a member may stop with an error.
  std::uint64_t frames_sent = 0;
  std::uint64_t wake_ups = 0;

 private:
  using Call = std::function<const runtime::Output&(runtime::Member&, runtime::Time)>;

  [[nodiscard]] runtime::Time clock(std::size_t node, Leases at) const;
  [[nodiscard]] runtime::Settings settings(std::size_t node);
  [[nodiscard]] std::function<std::chrono::system_clock::time_point()> wall_clock();
  bool chance(double share) { return share > 0 && between(0, 1) < share; }
  bool step(Leases end);
  /// Runs `action` when the delay is over and the node is awake, unless it has died by then.
  void later(std::size_t node, Leases delay, std::function<void()> action);
  void call(std::size_t node, const Call& input);
  void set_alarm(std::size_t node);
  void transmit(std::size_t from, std::size_t to, const std::string& frame);
  void write(std::size_t node, const runtime::StoredState& state);
  void enter(std::size_t node, std::uint64_t fence);
  void plan_turn(std::size_t node, Leases delay, void (Cluster::*action)(std::size_t));
  void think(std::size_t node);
  /// With `relied_on`, they count as valid until the end of their lease all the same.
  void lose_guards(std::size_t node, bool relied_on);
  void drop_member(std::size_t node);
  void forget_lost_guards(std::size_t node);
  void require_alone(std::size_t node) const;
  // In named_locks.cpp.
  void answer_names(std::size_t node, const runtime::Output& out);
  void plan_name(std::size_t node, std::size_t name, Leases delay);

  void check(std::size_t node, const Notice& notice);
  void check(std::size_t node, const log::Record& record, Peer self);

  ClusterConfig plan_;
  std::mt19937_64 random_;
  std::vector<Host> hosts_;
  std::vector<Wire> wires_;
  std::multimap<Leases, std::function<void()>> events_;
  Leases now_ = 0;
  std::uint64_t last_fence_ = 0;
  runtime::Generation last_founded_{};
  /// A guard that its member has lost, and that may still be relied on.
  struct LentGuard {
    Leases until = 0;
    std::size_t by = 0;
  };
  LentGuard lent_;
  struct NamedLock {
    std::uint64_t last_fence = 0;
    LentGuard lent;
  };
  std::vector<NamedLock> names_;
  std::size_t leader_ = 0;
};

}  // namespace ringcheck::sim

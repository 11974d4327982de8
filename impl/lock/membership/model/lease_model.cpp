#include "impl/lock/membership/model/lease_model.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <stdexcept>

#include "impl/lock/membership/model/projection.hpp"

namespace ringcheck::runtime {

inline std::string to_string(Threat threat) {
  return threat == Threat::calling_down ? "calling-down" : "cold-start";
}
inline std::string to_string(LeaseClaim claim) {
  return std::array{"none", "leased", "member"}[static_cast<std::size_t>(claim)];
}

namespace {

/// Zones cost the same for any length, and every limit is a fixed share of it from 100 ms on.
constexpr Duration modelled_lease = std::chrono::seconds{1};
/// Every life of the holder after the first has this number.
constexpr Incarnation later_life = successor(Incarnation::first);

struct Heartbeat {
  static constexpr std::string_view name = "EXISTS";
  std::uint64_t round = 0;
  Generation generation{};
  LeaseClaim claim{};
  auto operator<=>(const Heartbeat&) const = default;
  RINGCHECK_FIELDS(round, generation, claim)
};

/// A vote, with its note on the holder alone.
struct Ok {
  static constexpr std::string_view name = "OK";
  std::uint64_t round = 0;
  Generation generation{};
  Incarnation latest{};
  Incarnation down{};
  Duration age{};
  auto operator<=>(const Ok&) const = default;
  RINGCHECK_FIELDS(round, generation, latest, down, age)
};

/// Any frame, however late, that tells the rival that the holder has had a lease.
struct HadLease {
  static constexpr std::string_view name = "HAD-LEASE";
  auto operator<=>(const HadLease&) const = default;
};

/// Does for a `Membership` what `Member` does, except that timers are actions that may come at any
/// moment. A restart is an action too, so that there can be any number of them.
class LeaseNode {
 public:
  using Message = std::variant<Heartbeat, Ok, HadLease>;
  using Out = Effects<Message>;
  using Cluster = Snapshot<LeaseNode>;

  LeaseNode(const Setup& setup, std::size_t most_open)
      : terms_{setup.self.node, setup.nodes, modelled_lease},
        most_open_(terms_.self == holder ? most_open : 1),
        membership_(terms_, Instant::min()) {}

  static auto excludes_guard(bool (*is_in)(const Cluster&), const char* how) {
    return [=](const Cluster& all) -> std::optional<std::string> {
      if (!is_in(all) || !has_guard(all)) return std::nullopt;
      return std::string{"node 0's guard is valid, but node 1 "} + how;
    };
  }
  static AnyModel model(std::size_t most_open) {
    Model<LeaseNode> model{"lease", most_open};
    model.timed({.drift = max_drift}).defaults({.nodes = 3, .links = "unordered"});
    model.outdated(std::mem_fn(&LeaseNode::is_outdated));
    model.initial_states(threats, &LeaseNode::face);
    model.durable(&LeaseNode::threat_, &LeaseNode::stored_life_, &LeaseNode::stored_generation_);

    model.action("open-round", &LeaseNode::may_open_round, &LeaseNode::open_round);
    model.action("close-round", &LeaseNode::open_rounds, &LeaseNode::close_round);
    model.action("late-heartbeat", &LeaseNode::may_hear_late, &LeaseNode::hear_late_heartbeat);
    model.action("lapse", &LeaseNode::may_lapse, &LeaseNode::lapse);
    model.action("reboot", &LeaseNode::may_reboot, &LeaseNode::reboot);
    model.action("next-life", &LeaseNode::is_between_lives, &LeaseNode::try_next_life);
    model.action("take-generation", &LeaseNode::may_take_generation, &LeaseNode::take_generation);
    model.action("found-ring", &LeaseNode::waits_to_found, &LeaseNode::try_to_found);

    model.invariant("down-means-lapsed", excludes_guard(is_called_down, "has called it down"));
    model.invariant("founder-is-alone", excludes_guard(is_founded, "has founded a ring"));
    model.reachable("guard-is-valid", has_guard);
    model.reachable("silent-holder-is-called-down", [](const Cluster& all) {
      return is_called_down(all) && all.durable(holder)->stored_life_ == Incarnation::first;
    });
    model.reachable("holder-returns", [](const Cluster& all) {
      return all.durable(holder)->stored_life_ == later_life;
    });
    model.reachable("ring-is-founded", is_founded);
    return model;
  }

  void start(Out& out) { reboot(out); }

  void receive(NodeId from, const Heartbeat& heartbeat, Out& out) {
    step([&] {
      if (!hears(from, heartbeat.generation)) return;
      const Vote vote = membership_.answer(Peer{from}, {heartbeat.round, heartbeat.claim}, now());
      const Vote::Note note = from == holder ? Vote::Note{} : vote.notes[holder.index()];
      const Duration age = threat_ == Threat::calling_down ? note.age : Duration{};
      out.send(from, Ok{vote.round, heartbeat.generation, note.latest, note.down, age});
    });
  }

  void receive(NodeId from, const Ok& ok, Out& out) {
    step([&] {
      if (!hears(from, ok.generation)) return;
      Vote vote{.round = ok.round, .notes = std::vector<Vote::Note>(terms_.nodes)};
      vote.notes[holder.index()] = {ok.latest, ok.down, ok.age};
      membership_.learn(vote);
      count(from, vote, out);
    });
  }

  void receive(NodeId /*from*/, const HadLease& /*news*/, Out& /*out*/) {
    step([&] { membership_.table().learn_leased(Peer{holder}); });
  }

  auto operator<=>(const LeaseNode&) const = default;

 private:
  static std::vector<Threat> threats(std::size_t nodes) {
    if (nodes < 3) {
      throw std::invalid_argument("no majority can do without the holder; give --nodes 3 or more");
    }
    return {Threat::calling_down, Threat::cold_start};
  }
  void face(const Threat& threat) { threat_ = threat; }

  static bool has_guard(const Cluster& all) {
    return all.node(holder) != nullptr && all.now(holder) < all.node(holder)->guard_until();
  }
  static bool is_called_down(const Cluster& all) {
    return all.node(rival) != nullptr && all.node(rival)->has_called_down();
  }
  static bool is_founded(const Cluster& all) {
    return all.node(rival) != nullptr && all.node(rival)->founded_;
  }

  [[nodiscard]] bool is_watched() const {
    return terms_.self == holder && stored_life_ == Incarnation::first && membership_.is_alive();
  }
  [[nodiscard]] Instant guard_until() const {
    return is_watched() ? membership_.lease().end() : lent_until_;
  }
  [[nodiscard]] bool has_called_down() const { return membership_.table().is_down(Peer{holder}); }
  [[nodiscard]] bool knows_of_lease() const {
    return membership_.table().leased()[holder.index()] != Incarnation::none;
  }

  /// The votes of a round that is closed would be ignored, and `late-heartbeat` stands for its
  /// heartbeats.
  [[nodiscard]] bool is_outdated(NodeId from, NodeId to, const Message& message) const {
    const auto is_closed = [&](std::uint64_t round) {
      return std::ranges::count(open_rounds(), round) == 0;
    };
    if (const auto* it = std::get_if<Heartbeat>(&message)) {
      return from == terms_.self && is_closed(it->round);
    }
    if (to != terms_.self) return false;
    const auto* ok = std::get_if<Ok>(&message);
    return ok != nullptr ? is_closed(ok->round) : knows_of_lease();
  }

  [[nodiscard]] std::vector<std::uint64_t> open_rounds() const {
    return Projection::open_rounds(membership_);
  }
  [[nodiscard]] bool may_open_round() const {
    const bool is_threat = threat_ == Threat::calling_down
                               ? !has_called_down()
                               : membership_.is_founder() && !membership_.lease().since();
    return (is_watched() || (terms_.self == rival && is_threat)) &&
           open_rounds().size() < most_open_;
  }
  void open_round(Out& out) {
    step([&] {
      if (!membership_.is_alive()) return;
      const Exists exists = membership_.open_round(false, now());
      out.send(terms_.others(), Heartbeat{exists.round, membership_.generation(), exists.claim});
      count(terms_.self, membership_.answer(Peer{terms_.self}, exists, now()), out);
    });
  }
  void close_round(std::uint64_t number, Out& /*out*/) {
    Projection::close_round(membership_, number);
    Projection::apply(membership_, threat_);
  }
  void count(NodeId voter, const Vote& vote, Out& out) {
    const bool had_lease = membership_.lease().since().has_value();
    std::ignore = membership_.count(voter, vote, false, now());
    if (terms_.self == holder && threat_ == Threat::calling_down && !had_lease &&
        membership_.lease().since()) {
      out.send(rival, HadLease{});
    }
  }

  [[nodiscard]] bool may_hear_late() const {
    return terms_.self != holder && threat_ == Threat::calling_down;
  }
  void hear_late_heartbeat(Out& /*out*/) {
    step([&] { std::ignore = membership_.answer(Peer{holder}, {}, now()); });
  }

  [[nodiscard]] bool may_lapse() const { return terms_.self != holder || is_watched(); }
  void lapse(Out& /*out*/) {
    end_life();
    Projection::apply(membership_, threat_);
  }
  [[nodiscard]] bool may_reboot() const {
    return terms_.self != holder || stored_life_ == Incarnation::first;
  }
  /// The holder lends its guards, so one outlives the process.
  void reboot(Out& out) {
    lent_until_ = guard_until();
    if (knows_of_lease()) out.send(rival, HadLease{});  // It may hear of that again.
    const bool lends = terms_.self == holder && stored_life_ != Incarnation::none;
    membership_ = Membership{terms_, now()};
    membership_.resume({.incarnation = terms_.self == holder ? stored_life_ : Incarnation::none,
                        .generation = stored_generation_,
                        .guards_may_outlive = lends},
                       now());
    if (!lends) begin_life();
    Projection::apply(membership_, threat_);
  }
  [[nodiscard]] bool is_between_lives() const { return !membership_.is_alive(); }
  void try_next_life(Out& /*out*/) {
    step([&] {
      if (membership_.may_speak(now())) begin_life();
    });
  }

  [[nodiscard]] bool may_take_generation() const {
    return terms_.self == rival && threat_ == Threat::cold_start &&
           stored_generation_ == Generation{};
  }
  void take_generation(Out& /*out*/) {
    step([&] {
      if (membership_.found_generation()) end_life();
    });
  }
  [[nodiscard]] bool waits_to_found() const {
    return membership_.is_founder() && membership_.lease().since() && !founded_;
  }
  void try_to_found(Out& /*out*/) { founded_ = now() >= membership_.ring_due(); }

  /// Only the holder's lease is watched, and the others lapse when they like.
  template <class Handler>
  void step(Handler handler) {
    if (is_watched() && membership_.is_over(now())) end_life();
    handler();
    Projection::apply(membership_, threat_);
  }
  /// Whether to handle a frame of that generation.
  [[nodiscard]] bool hears(NodeId from, Generation generation) {
    const Arrival arrival = membership_.hear(Peer{from}, Peer{terms_.self}, generation);
    if (arrival == Arrival::superseding && membership_.is_alive()) end_life();
    return arrival != Arrival::stale && membership_.is_alive();
  }
  /// A slow write to disk is no different from slow frames, so a voter's next life begins at once.
  void end_life() {
    const bool watched = is_watched();
    lent_until_ = guard_until();
    membership_.end_life(watched);
    if (!watched) begin_life();
  }
  void begin_life() {
    const bool again = terms_.self == holder && stored_life_ != Incarnation::none;
    stored_life_ = again ? later_life : Incarnation::first;
    stored_generation_ = membership_.generation();
    membership_.begin_life(stored_life_);
  }

  LeaseTerms terms_;
  std::size_t most_open_;
  Threat threat_{};
  Incarnation stored_life_ = Incarnation::none;
  Generation stored_generation_{};
  Membership membership_;
  Instant lent_until_;  ///< The end of the holder's guard, once its first life is over.
  bool founded_ = false;
  RINGCHECK_FIELDS(membership_, lent_until_, founded_)
};

}  // namespace

AnyModel lease_model(std::size_t open_rounds) { return LeaseNode::model(open_rounds); }

}  // namespace ringcheck::runtime

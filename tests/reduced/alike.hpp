#pragma once

#include "tests/explorer/erratic.hpp"

// Random protocols whose nodes are all alike, or nearly. Their spaces are finite on any links.

namespace ringcheck {

/// Each handler does what a hash of the seed and of its inputs says, but for the names of nodes.
/// A node ignores notes from before its round, which a restart may set back.
struct Alike {
  struct Note {
    unsigned round = 0;
    auto operator<=>(const Note&) const = default;
    RINGCHECK_FIELDS(round)
  };
  using Message = std::variant<Note>;
  using Out = Effects<Message>;

  /// How the last node differs from the others.
  enum class Oddity : std::uint8_t { none, some_steps, reads_old_notes };

  /// A node that `resends` can send without changing, so only persistent links hold all it sends.
  Alike(const Setup& setup, std::uint32_t its_seed, bool resends)
      : seed(its_seed),
        others(setup.others()),
        oddity(setup.self.node.index() + 1 == setup.nodes ? oddity_of(seed) : Oddity::none),
        sends_freely(resends) {}

  [[nodiscard]] static Oddity oddity_of(std::uint32_t seed) {
    return seed % 4 < 3 ? static_cast<Oddity>(seed % 4) : Oddity::none;
  }
  [[nodiscard]] std::uint64_t roll(std::uint64_t input) const {
    const std::uint64_t dice = Erratic::hash(Erratic::hash(seed, input), look());
    return oddity == Oddity::some_steps && dice % 5 == 0 ? dice / 5 : dice;
  }
  [[nodiscard]] unsigned look() const { return round * 3 + mood; }

  [[nodiscard]] NodeSet callees() const {
    return roll(1) % 3 == 0 || look() == 0 ? others : NodeSet{};
  }
  void call(NodeId to, Out& out) { act(2, to, out); }
  void receive(Peer from, const Note& note, Out& out) {
    if (note.round >= round) return act(4 + note.round, from, out);
    if (oddity == Oddity::reads_old_notes) mood = 2;
  }
  void peer_down(Peer peer, Out&) {
    down.insert(peer.node);
    if (partner == peer.node) mood = 1;
  }
  [[nodiscard]] bool knows_down(Peer peer) const {
    return seed % 7 != 0 || down.contains(peer.node);
  }

  void act(std::uint64_t input, Peer peer, Out& out) {
    const std::uint64_t dice = roll(2 * input + (partner == peer.node ? 1 : 0));
    const auto chance = [&](unsigned nth, unsigned odds) { return (dice >> 6 * nth) % odds == 0; };
    if ((look() == 0 || chance(0, 3)) && (sends_freely || std::exchange(may_send, false))) {
      const Note note{chance(1, 4) ? 1 : round};
      chance(2, 4) ? out.send(peer, note) : out.send(peer.node, note);
    }
    if (chance(3, 3)) return;
    if (chance(4, 2)) mood = static_cast<unsigned>((dice >> 30) % 3);
    if (chance(6, 3)) round = 1;
    if (seed % 3 == 0 && chance(7, 3)) partner = peer.node;
  }
  void act(std::uint64_t input, NodeId node, Out& out) { act(input, Peer{node}, out); }
  auto operator<=>(const Alike&) const = default;

  std::uint32_t seed;
  NodeSet others;
  Oddity oddity;
  bool sends_freely;
  unsigned round = 0;
  unsigned mood = 0;
  bool may_send = true;
  std::optional<NodeId> partner;
  NodeSet down;
  RINGCHECK_FIELDS(round, mood, may_send, partner, down)
};

/// Its properties tell nodes apart, and one of them reads a link.
inline AnyModel alike_model(std::uint32_t seed, bool resends) {
  const auto dice = [seed](std::uint64_t which) { return Erratic::hash(seed, 1000 + which); };
  using All = const Snapshot<Alike>&;
  const auto one_in = [&](std::uint64_t odds, std::uint64_t which) {
    return [odds, key = dice(which)](All all) {
      std::uint64_t hash = key;
      for (const NodeId id : all.nodes())
        hash = Erratic::hash(hash, all.node(id) != nullptr ? all.node(id)->look() : 9);
      return hash % odds == 0;
    };
  };
  Model<Alike> model{"alike", seed, resends};
  model.action("call", &Alike::callees, &Alike::call);
  if (dice(0) % 3 == 0) model.durable(&Alike::round);
  if (dice(0) % 3 == 1) model.durable(&Alike::mood);
  if (dice(1) % 8 == 0) {
    model.within_bound([rare = one_in(9, 2)](All all) {
      const Alike* const first = all.node(NodeId{0});
      return first == nullptr || first->look() == 0 || !rare(all);
    });
  }
  return model.invariant("whole", [rare = one_in(60, 3)](All all) { return !rare(all); })
      .reachable("reachable", one_in(40, 4))
      .pairwise_invariant("pairwise",
                          [key = dice(5)](const Alike& one, const Alike& other) {
                            const std::uint64_t who = (*one.others.begin()).index();
                            return Erratic::hash(key + who, one.look() * 8 + other.look()) % 40 !=
                                   0;
                          })
      .invariant("links", [](All all) { return all.in_flight(NodeId{0}, NodeId{1}).size() < 2; });
}

}  // namespace ringcheck

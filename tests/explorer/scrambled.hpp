#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include <ringcheck/model.hpp>

// Random protocols, on which the engines are compared with each other.

namespace ringcheck {

/// A protocol with no sense in it: each handler does what a hash of its seed, state and input says.
/// Between them the seeds use every effect and hook, and break every property in many ways.
class Scrambled {
 public:
  struct Note {
    std::uint8_t text = 0;
    auto operator<=>(const Note&) const = default;
    RINGCHECK_FIELDS(text)
  };
  struct Token {
    static constexpr bool carries_token = true;
    auto operator<=>(const Token&) const = default;
  };
  using Message = std::variant<Note, Token>;
  using Out = Effects<Message>;

  /// A `restless` node keeps its timer armed while it waits, and may enter without the token. So it
  /// never deadlocks, even when a crash has taken the token, and whether it starves is up to
  /// cycles.
  Scrambled(const Setup& setup, std::uint32_t seed, bool restless = false)
      : seed_(seed),
        restless_(restless),
        self_(setup.self.node),
        nodes_(setup.nodes),
        token_(setup.first()) {}

  void start(Out& out) {
    if (roll(1) % 8 == 0) out.send(other(roll(2)), Note{});
  }
  void request(Out& out) {
    phase_ = Phase::waiting;
    act(3, out);
  }
  void release(Out& out) {
    phase_ = Phase::idle;
    act(4, out);
  }
  void timer(Out& out) { act(5, out); }
  void receive(NodeId from, const Note& note, Out& out) {
    act(8 + 2 * from.index() + note.text, out);
  }
  void receive(NodeId /*from*/, const Token& /*token*/, Out& out) {
    token_ = true;
    act(6, out);
  }
  void peer_down(Peer peer, Out& out) {
    dead_ |= bit_of(peer);
    act(7, out);
  }

  [[nodiscard]] bool timer_armed() const {
    return (token_ && roll(100) % 4 != 0) || (restless_ && phase_ == Phase::waiting);
  }
  [[nodiscard]] bool knows_down(Peer peer) const { return (dead_ & bit_of(peer)) != 0; }
  [[nodiscard]] bool holds_token() const { return token_; }
  [[nodiscard]] bool within_bound() const { return !quirk(1) || mood_ != 2; }
  [[nodiscard]] Standing standing() const {
    return quirk(2) && mood_ == 1 ? Standing::frozen : Standing::active;
  }
  [[nodiscard]] static Claims claims(std::size_t /*nodes*/) { return {2, 3}; }
  [[nodiscard]] static NodeSet registered(const Snapshot<Scrambled>& cluster) {
    NodeSet nodes;
    for (const NodeId id : cluster.nodes()) {
      if (cluster.node(id) != nullptr && cluster.node(id)->mood_ != 2) nodes.insert(id);
    }
    return nodes;
  }
  auto operator<=>(const Scrambled&) const = default;

 private:
  void act(std::uint64_t input, Out& out) {
    const std::uint64_t dice = roll(input);
    const auto chance = [&](unsigned byte, unsigned odds) {
      return (dice >> 8 * byte) % odds == 0;
    };
    mood_ = static_cast<std::uint8_t>((dice >> 56) % 3);
    if (phase_ == Phase::waiting && (token_      ? !chance(0, 5)
                                     : restless_ ? !chance(0, 4)
                                                 : quirk(3) && chance(0, 7))) {
      phase_ = Phase::inside;
      out.enter(quirk(4) ? std::optional{Fence{Epoch{mood_}}} : std::nullopt);
    }
    if (token_ && phase_ != Phase::inside && !chance(1, 3)) {
      out.send(other(quirk(5) ? dice >> 16 : self_.index() + 1), Token{});
      token_ = quirk(6) && chance(3, 11);
    }
    if (quirk(7) && chance(4, 5)) out.send(Peer{other(dice >> 40)}, Note{});
    if (quirk(8) && chance(6, 7)) out.send(NodeSet::first(nodes_), Note{1});
  }

  [[nodiscard]] static std::uint64_t scramble(std::uint64_t value) {
    for (int round = 0; round < 3; ++round) value = (value ^ value >> 29) * 0xd6e8feb86659fd93 + 1;
    return value;
  }
  [[nodiscard]] std::uint64_t roll(std::uint64_t input) const {
    const std::uint64_t state =
        self_.index() * 9 + std::size_t{mood_} * 3 + static_cast<unsigned>(phase_);
    return scramble(scramble(seed_) + input * 1000 + state);
  }
  /// A kind of misbehaviour that one seed in four has.
  [[nodiscard]] bool quirk(unsigned which) const { return (scramble(seed_) >> 4 * which) % 4 == 0; }
  [[nodiscard]] NodeId other(std::uint64_t dice) const { return NodeId{dice % nodes_}; }
  [[nodiscard]] static std::uint64_t bit_of(Peer peer) {
    return std::uint64_t{1} << (8 * peer.node.index() + static_cast<unsigned>(peer.incarnation));
  }

  std::uint32_t seed_;
  bool restless_;
  NodeId self_;
  std::size_t nodes_;
  bool token_;
  Phase phase_ = Phase::idle;
  std::uint8_t mood_ = 0;
  std::uint64_t dead_ = 0;
  // Most members are left out, so that many states share a hash.
  RINGCHECK_FIELDS(token_)
};

}  // namespace ringcheck

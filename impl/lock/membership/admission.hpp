#pragma once

#include <optional>
#include <string>
#include <vector>

#include "impl/lock/formats/frame.hpp"
#include "impl/lock/formats/stored_state.hpp"

// Decides when a node may vote that cannot rely on its state file: it has none, its settings have
// changed, or another process has used its id. Lease rules 8 to 11 in docs/leases.md.

namespace ringcheck::runtime {

/// A node that has lost its state skips ahead by whole eras of incarnations, and the others store
/// the era that each node is in.
inline constexpr unsigned era_bits = 16;
[[nodiscard]] constexpr std::uint32_t era_of(Incarnation incarnation) {
  if (incarnation == Incarnation::none) return 0;
  return (static_cast<std::uint32_t>(incarnation) >> era_bits) + 1;
}

[[nodiscard]] RecordedSettings recorded(const Settings& settings);

/// It lasts while the node has no session, and so neither votes nor asks for votes.
class Admission {
 public:
  enum class Cause : std::uint8_t { blank, changed, outdated };

  /// What the node takes over as it begins to vote.
  struct Result {
    Generation generation{};
    Incarnations seen{};  ///< Its next incarnation has to be above its own entry.
  };

  /// Why a node that starts from `stored` has to be admitted, if it has to.
  [[nodiscard]] static std::optional<Cause> cause_at_start(const Settings& settings,
                                                           const StoredState& stored);

  /// `settings` and `stored`, which is what the disk holds at each moment, must outlive it.
  Admission(const Settings& settings, const StoredState& stored, Cause cause, Time now);

  /// Takes an answer to one of this process's probes, which came in a frame of `generation`.
  void hear(NodeId from, Generation generation, ProbeAnswer answer);
  /// Release 0.1 answers no probe, so its heartbeat has to stand in for an answer.
  void hear_old_release(const Packet& heartbeat, Time now);
  /// A running cluster with other settings has this node among its members.
  void hear_other_cluster() { in_other_cluster_ = true; }

  /// Records a change of settings in `state`, once there is another node that could rely on it.
  /// Until then a mistyped setting can be taken back at no cost.
  void record_change(StoredState& state) const;
  [[nodiscard]] ProbeAnswer::Role role(Time now) const;
  [[nodiscard]] std::optional<Result> decide(Time now) const;

  /// For people. Empty while it only has to wait for silent nodes, or for a moment.
  [[nodiscard]] std::string obstacle(Time now) const;

 private:
  using Role = ProbeAnswer::Role;
  using IdUse = ProbeAnswer::IdUse;

  struct Heard {
    Generation generation{};
    ProbeAnswer answer{};
  };
  /// The answers that are recent enough to count. This node is in none of the sets.
  struct Tally {
    NodeSet answered{};
    NodeSet voters{};
    NodeSet left{};
    NodeSet blank{};
    NodeSet id_free{};
    bool id_running = false;
    bool had_state = false;  ///< Someone knows an incarnation of this node.
    std::set<std::size_t> former_sizes{};
    Result known{};
  };

  [[nodiscard]] Tally tally(Time now) const;
  [[nodiscard]] bool may_vote(const Tally& tally, Time now) const;
  [[nodiscard]] bool is_new_member(const Tally& tally, Time now) const;
  [[nodiscard]] bool meets_every_majority(NodeSet others) const;
  [[nodiscard]] std::optional<std::size_t> cluster_not_left(const Tally& tally) const;
  [[nodiscard]] bool floor_applies(const Tally& tally) const;
  [[nodiscard]] Time quiet_until() const;

  const Settings* settings_;
  const StoredState* stored_;
  Cause cause_;
  Time since_;
  FormerClusters former_;
  bool had_state_ = false;  ///< An answer has said so, however long ago.
  bool in_other_cluster_ = false;
  std::vector<std::optional<Heard>> heard_;  ///< By node: its latest answer.
};

}  // namespace ringcheck::runtime

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "impl/lock/formats/frame.hpp"
#include "impl/lock/formats/stored_state.hpp"

// Decides when a node may vote that cannot rely on its state file: it has none of its own, its
// settings have changed, or another process may have its id. Lease rules 8 to 11 in
// docs/internals/leases.md.

namespace ringcheck::runtime {

[[nodiscard]] RecordedSettings recorded(const Settings& settings);

/// It lasts while the node has no session, and so neither votes nor asks for votes.
class Admission {
 public:
  enum class Cause : std::uint8_t {
    blank,      ///< It has no state, has a copy of another's, or has been replaced.
    changed,    ///< Its settings have.
    maybe_twin  ///< Its state is its own, but another process may be running from the same.
  };

  /// What the node takes over as it begins to vote.
  struct Result {
    Generation generation{};
    Ticks ceiling{};
    ClusterId cluster{};
    Roster roster{};              ///< Its own entry says who it is from now on.
    bool starts_cluster = false;  ///< Nobody who answered is a voter.
    bool replaces = false;        ///< An earlier member with its id may have voted until now.
  };

  /// Why a node that starts from `stored` has to be admitted, if it has to.
  [[nodiscard]] static std::optional<Cause> cause_at_start(const Settings& settings,
                                                           const StoredState& stored);

  /// `stored` is what the disk holds at each moment, and `ids` what the node knows. They and
  /// `settings` must outlive it. `fresh_id` is random.
  Admission(const Settings& settings, const StoredState& stored, const Identities& ids, Cause cause,
            MemberId fresh_id, Time now);

  /// Takes the `ProbeAnswer` in `packet`, which answers one of this process's probes.
  void hear(const Packet& packet);
  /// A running cluster with other settings has this node among its members.
  void hear_other_cluster() { in_other_cluster_ = true; }
  /// A peer is running, but it and this node refuse each other.
  void hear_stranger() { heard_stranger_ = true; }

  /// Records in `state` that the node is blank, or that its settings have changed. A change is
  /// recorded only once another node could rely on it, so that a mistyped one can be taken back.
  void record(StoredState& state) const;
  /// Claims the node's id if the answers allow it. Returns whether `claim` has changed.
  bool update_claim(Time now);
  [[nodiscard]] std::optional<Result> decide(Time now) const;

  [[nodiscard]] Cause cause() const { return cause_; }
  [[nodiscard]] RosterEntry claim() const { return claim_; }
  [[nodiscard]] ProbeAnswer::Role role(Time now) const;
  [[nodiscard]] bool knows_other_cluster() const;
  /// For people. Empty while it only has to wait for silent nodes, or for a moment.
  [[nodiscard]] std::string obstacle(Time now) const;

 private:
  using Role = ProbeAnswer::Role;

  struct Heard {
    ClusterId cluster{};
    Generation generation{};
    ProbeAnswer answer{};
  };
  /// The answers that count: recent ones from one cluster. This node is in none of the sets.
  struct Tally {
    NodeSet answered{};
    NodeSet voters{};
    NodeSet left{};
    NodeSet blank{};
    NodeSet id_free{};
    NodeSet registered{};          ///< Voters that have stored this node's claim.
    NodeSet know_other_cluster{};  ///< Those whose `knows_other_cluster` is true.
    NodeSet foreign{};             ///< Answers from another cluster, which do not count.
    bool id_running = false;
    bool contested = false;  ///< Another process has claimed the same era.
    bool named = false;      ///< A voter has entered this node in the roster unasked.
    std::set<std::size_t> former_sizes{};
    Result known{};
  };

  [[nodiscard]] bool is_recent(const std::optional<Heard>& heard, Time now) const;
  [[nodiscard]] ClusterId cluster_to_join(Time now) const;
  [[nodiscard]] Tally tally(Time now) const;
  void add_answer(NodeId node, const Heard& heard, Tally& tally) const;

  [[nodiscard]] std::optional<Result> decide_as_blank(const Tally& tally, Time now) const;
  [[nodiscard]] bool may_vote(const Tally& tally, Time now) const;
  [[nodiscard]] bool is_first_start(const Tally& tally, Time now) const;
  [[nodiscard]] bool is_new_member(const Tally& tally) const;
  [[nodiscard]] bool may_go_on_by_order(const Tally& tally, Time now) const;
  [[nodiscard]] Result naming_the_blank(const Tally& tally) const;
  [[nodiscard]] bool meets_every_majority(NodeSet others) const;
  [[nodiscard]] std::optional<std::size_t> cluster_not_left(const Tally& tally) const;
  [[nodiscard]] Time quiet_until() const;
  [[nodiscard]] std::string obstacle_as_blank(const Tally& tally) const;

  const Settings* settings_;
  const StoredState* stored_;
  const Identities* ids_;
  Cause cause_;
  Time since_;
  FormerClusters former_;
  bool ordered_;       ///< The operator has said that the missing members are gone (lease rule 11).
  RosterEntry claim_;  ///< Its era is none until the node makes one.
  bool in_other_cluster_ = false;
  bool heard_stranger_ = false;
  std::vector<std::optional<Heard>> heard_;  ///< By node: its latest answer.
};

}  // namespace ringcheck::runtime

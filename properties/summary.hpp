#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/semantics/world.hpp"
#include "properties/coverage.hpp"

// Labels are tests of one node or one message. A formula over their sums can be decided without
// listing whole states, so every engine can check it.

namespace ringcheck {

/// The place of a label among its `Labels`.
enum class LabelId : std::uint8_t {};

/// How many nodes and messages have each label, a byte for each.
struct Sums {
  static constexpr unsigned most = 255;
  std::uint64_t bytes = 0;

  [[nodiscard]] static constexpr Sums of(LabelId label, unsigned sum = 1) {
    return {std::uint64_t{sum} << 8 * static_cast<unsigned>(label)};
  }
  [[nodiscard]] constexpr unsigned operator[](LabelId label) const {
    return bytes >> 8 * static_cast<unsigned>(label) & most;
  }
  /// A sum stops at `most`.
  constexpr Sums& operator+=(Sums other) {
    constexpr std::uint64_t high = 0x8080'8080'8080'8080;
    const std::uint64_t low = (bytes & ~high) + (other.bytes & ~high);
    const std::uint64_t over = ((bytes & other.bytes) | ((bytes | other.bytes) & low)) & high;
    bytes = low | ((bytes | other.bytes) & high) | (over >> 7) * most;
    return *this;
  }
  auto operator<=>(const Sums&) const = default;
};

/// What a formula is shown of a state.
struct StateSummary {
  Sums sums{};
  bool can_move = false;    ///< A fair step is possible.
  bool notice_due = false;  ///< A node has yet to learn of a crash.

  [[nodiscard]] static constexpr StateSummary of(Sums sums, StepKinds possible) {
    return {sums, (possible & fair_kinds) != 0, (possible & bit(StepKind::notice)) != 0};
  }
  /// The steps of a state beyond the protocol's bound are not listed. It is assumed to have a fair
  /// one, and a notice if any node may crash.
  [[nodiscard]] static constexpr StateSummary beyond_bound(Sums sums, const System& system) {
    return {sums, true, system.faults.crashes > 0};
  }
  /// Different for each summary.
  [[nodiscard]] constexpr std::uint64_t key() const {
    return sums.bytes << 8 | unsigned{can_move} << 1 | unsigned{notice_due};
  }
};

/// Each of the three tests may be null. Those of messages count only while the receiver is up.
struct StateLabel {
  std::function<bool(const Process&)> of_node{};
  std::function<bool(const Envelope&)> of_message{};
  std::function<bool(const Process& receiver, const Envelope&)> of_arrival{};
  unsigned cap = Sums::most;       ///< No formula tells greater sums from this one.
  std::vector<Situation> shows{};  ///< These arise in a state that has the label anywhere.
  bool needed_for_progress = false;
};

/// At most seven labels. The members that test them throw `UserCodeError`.
class Labels {
 public:
  explicit Labels(std::vector<StateLabel> labels = {});

  [[nodiscard]] bool empty() const { return labels_.empty(); }
  [[nodiscard]] Sums of_node(const Process& process) const;
  [[nodiscard]] Sums of_message(const Envelope& envelope) const;
  [[nodiscard]] Sums of_arrival(const Process& receiver, const Envelope& envelope) const;
  /// Both kinds, for all messages on their way to a node.
  [[nodiscard]] Sums of_inbox(const Process& receiver, std::span<const Envelope> inbox) const;
  [[nodiscard]] Sums of_world(const World& world) const;

  [[nodiscard]] Sums capped(Sums sums) const;
  void add_situations(Sums sums, Coverage& coverage) const;
  /// The label that some node must have, or else the state is exempt from liveness.
  [[nodiscard]] std::optional<LabelId> needed() const { return needed_; }
  [[nodiscard]] bool exempt(Sums sums) const { return needed_ && sums[*needed_] == 0; }

 private:
  template <class Test, class... Arguments>
  [[nodiscard]] Sums sums_by(Test StateLabel::* test, const Arguments&... arguments) const;

  std::vector<StateLabel> labels_;
  std::optional<LabelId> needed_;
};

}  // namespace ringcheck

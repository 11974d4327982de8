#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "checker/timed/decisions.hpp"
#include "properties/property.hpp"

// The handlers and properties of a timed model, tabulated as decision diagrams. A row holds for all
// values of the variables, so each runs the user's code only when it is first needed.

namespace ringcheck::timed {

/// A state without the values of its variables.
struct DiscreteState {
  /// Each node's, and then the messages, ordered by receiver and sender.
  std::vector<PartId> parts{};
  Faults used{};
  bool operator==(const DiscreteState&) const = default;

  struct Hash {
    std::size_t operator()(const DiscreteState& state) const;
  };
};

struct Part {
  NodeId node;  ///< Of a message, its receiver.
  LocalState local{};
  DueTimes due{};
  bool cut = false;     ///< It is beyond the protocol's own bound.
  Envelope envelope{};  ///< Set only for a message.
  /// With a limit on delay, a message's last one is the moment at which it was sent.
  std::size_t variables = 0;
  /// Time cannot pass so far that one of these says yes.
  std::vector<Branch> limits{};
};

/// What the rows so far do with one variable, apart from copying it.
struct Use {
  static constexpr std::int64_t none = -1;
  static constexpr std::int64_t diagonal = INT64_MAX;
  /// The greatest age that it is tested for, or one of the two above.
  std::int64_t age = none;
  auto operator<=>(const Use&) const = default;
};

class Tables {
 public:
  /// A step that a node may have, at some times.
  struct OwnStep {
    Step step;
    std::optional<Diagram> row{};
  };

  /// `start` and `properties` must outlive it.
  Tables(const World& start, const std::vector<Property>& properties, std::int64_t coarseness);

  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] const ProtocolDescriptor& protocol() const { return protocol_; }
  [[nodiscard]] const Decisions& decisions() const { return decisions_; }
  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] const Part& operator[](PartId id) const { return entry(id).part; }
  [[nodiscard]] const std::vector<Use>& uses(PartId id) const { return entry(id).uses; }
  /// The bounds that any test so far implies.
  [[nodiscard]] const std::set<Bound>& bounds() const { return bounds_; }
  /// Whether a property or the model's bound has looked at links.
  [[nodiscard]] bool links_are_read() const { return links_are_read_; }

  /// The parts of a plain state, whose times it takes as offsets from the present.
  [[nodiscard]] std::vector<NewPart> parts_of(const World& world);

  [[nodiscard]] std::vector<OwnStep>& own_steps(PartId node);
  [[nodiscard]] Diagram row(PartId node, OwnStep& own);
  [[nodiscard]] Diagram delivery(PartId node, PartId message);
  [[nodiscard]] Diagram report(PartId node, const Step& step);
  [[nodiscard]] bool is_outdated(PartId end, PartId message);
  /// One for each property, and a last one for the model's bound. The owner
  /// of a message's variables is `Variable::message` plus its place among the messages.
  [[nodiscard]] const std::vector<Diagram>& tests(const DiscreteState& state);

 private:
  struct Entry {
    Part part;
    std::vector<Use> uses;
    std::optional<std::vector<OwnStep>> own_steps{};
  };
  template <class Value>
  using ByPair = std::unordered_map<std::uint64_t, Value>;

  [[nodiscard]] const Entry& entry(PartId id) const {
    return *entries_[static_cast<std::size_t>(id)];
  }
  [[nodiscard]] Entry& entry(PartId id) { return *entries_[static_cast<std::size_t>(id)]; }
  [[nodiscard]] Instant present_on(Peer life);
  NewPart add(Part part);
  void add_limits(Part& part);
  Diagram tabulate(PartId node, const Step& step, PartId message);
  Leaf run_step(PartId node, const Step& step, PartId message, std::vector<Choices>& all_choices);
  [[nodiscard]] bool offers(const Part& part, const Step& step);
  std::vector<Diagram> tabulate_tests(const DiscreteState& state);
  void note_uses(const Branch& branch, const std::function<PartId(std::uint8_t owner)>& part_of);
  void note_uses(Diagram root, const std::function<PartId(std::uint8_t owner)>& part_of);

  const ProtocolDescriptor& protocol_;
  const System& system_;
  const std::vector<Property>& properties_;
  Terms terms_;
  Decisions decisions_;
  std::vector<std::unique_ptr<Entry>> entries_;
  std::map<std::pair<std::uint64_t, const Part*>, PartId,
           bool (*)(std::pair<std::uint64_t, const Part*>, std::pair<std::uint64_t, const Part*>)>
      ids_;
  ByPair<Diagram> deliveries_;
  ByPair<bool> outdated_;
  std::map<std::pair<PartId, Step>, Diagram> reports_;
  std::unordered_map<DiscreteState, std::vector<Diagram>, DiscreteState::Hash> tests_;
  std::set<Bound> bounds_{below(0), at_most(0), unbounded};
  bool links_are_read_ = false;
};

/// A key for a table.
[[nodiscard]] constexpr std::uint64_t pair_of(PartId one, PartId other) {
  return static_cast<std::uint64_t>(one) << 32 | static_cast<std::uint64_t>(other);
}

}  // namespace ringcheck::timed

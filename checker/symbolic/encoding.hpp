#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "checker/symbolic/diagrams.hpp"
#include "checker/tables/transition_table.hpp"

// A system as the variables of a diagram, and its steps as operations on them, made from the rows
// of the transition table as they are needed.
//
// There is a variable for each node's state and one for each link. Each node is followed by the
// links between it and the nodes above it, so its state lies above every link that its steps touch.
// A link also records the lives of its two ends, so that no step reads another node's state.

namespace ringcheck::symbolic {

using explorer::Timestamps;

struct Variable {
  bool is_node;
  NodeId from;  ///< For a node, both are the node.
  NodeId to;
};

struct Link {
  NodeLife sender;
  NodeLife receiver;
  std::vector<Id> envelopes{};
  auto operator<=>(const Link&) const = default;
};

/// A test of one variable, or a change to it.
struct Operation {
  enum class Kind : std::uint8_t {
    /// The variable's part in a step: taking a message, say. The id of such an operation also names
    /// the step, and is then called its guard.
    step,
    send,
    sender_changes,    ///< It crashes or starts.
    receiver_changes,  ///< Likewise.
    offers,            ///< The link offers the guard `argument`.
    lacks,             ///< It does not.
    holds,             ///< Never applied. Among a link's offers, it says that it holds an envelope.
    keep,              ///< Changes nothing.
    has_value,
    has_label,
    // These stand for several steps of a node, and `Saturation` expands them.
    any_step,   ///< Any one step of the kind `step`.
    free_step,  ///< Any one step that spends no budget.
    cut_step,   ///< Any one step of the kind `step` that leads beyond the bound.
    fair_step,  ///< The step whose guard is `argument`, or nothing in a state that lacks it.
  };

  Level level;
  Kind kind;
  StepKind step{};
  Id argument = 0;  ///< An envelope, a life, a call, an initial state, a value, a label or a guard.
  std::optional<Incarnation> only{};
  auto operator<=>(const Operation&) const = default;
};

/// A list of operations in the order of their levels, by id.
using Effect = Id;
inline constexpr Effect no_effect = 0;

/// One outcome of a step: the node's next state, and what happens to links.
struct Result {
  Id next;
  Effect effect;
  auto operator<=>(const Result&) const = default;
};

/// A step of a node in one of its states.
struct LocalStep {
  NodeId node;
  Id state;
  Id guard;
};

class Encoding {
 public:
  /// `start` says how fences are treated. Members that run the protocol's code throw what `react`
  /// does, and `NoProof` if hidden timestamps will not do for it.
  Encoding(const World& start, Timestamps timestamps, const std::vector<NodeId>& order, Work& work);

  [[nodiscard]] const Labels& labels() const { return table_.labels(); }
  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }
  [[nodiscard]] Level level_of(NodeId node) const { return node_levels_[node.index()]; }
  [[nodiscard]] Level level_of(NodeId from, NodeId to) const {
    return link_levels_[from.index() * node_levels_.size() + to.index()];
  }

  /// No link into the node below this level has ever had a value other than 0.
  [[nodiscard]] Level last_used_link(NodeId node) const {
    return nodes_[node.index()].last_used_link;
  }

  [[nodiscard]] Assignment encode(const World& world);
  /// The step of `world` that has this guard, if there is one.
  [[nodiscard]] std::optional<Step> decode(const World& world, Id guard);

  /// What is known of one state of a node.
  struct StateInfo {
    /// How many of the node's own steps it took to find it.
    unsigned distance;
    bool can_move = false;     ///< One of its own steps is fair.
    std::vector<Id> guards{};  ///< Of its own steps, in rising order.
  };
  [[nodiscard]] const StateInfo& info(NodeId node, Id state) const {
    return *nodes_[node.index()].infos[state];
  }
  /// Valid until the next step is learnt.
  [[nodiscard]] const LocalState& state(NodeId node, Id id) const {
    return table_.nodes()[node.index()].states[id];
  }
  [[nodiscard]] bool has(LabelId label, NodeId node, Id state) const {
    return table_.nodes()[node.index()].facts[state].labels[label] > 0;
  }
  [[nodiscard]] const Link& link(Id value) const { return links_[value]; }
  [[nodiscard]] const Envelope& envelope(Id id) const { return table_.channels().envelope(id); }
  /// Whether the guard is that of a notice which the node has yet to get.
  [[nodiscard]] bool is_due(const LocalStep& offer);

  /// What a hook or a test answers. Throws `NoProof` if that depends on hidden timestamps.
  template <class Hook>
  auto ask(const Hook& hook) const {
    std::optional<decltype(hook())> answer;
    table_.in_every_order([&] {
      auto given = hook();
      if (answer && *answer != given) throw NoProof{"a hook compares timestamps"};
      answer = std::move(given);
    });
    return std::move(answer).value();
  }

  /// Requires: `step` is a `begin`.
  [[nodiscard]] Id guard_of(const Step& step) {
    return id_of({0, Operation::Kind::step, step.kind, step.position});
  }
  [[nodiscard]] Id id_of(const Operation& operation);
  [[nodiscard]] const Operation& operation(Id id) const { return operations_[id]; }
  [[nodiscard]] Effect effect_of(std::vector<Operation> operations);
  struct EffectCell {
    Level level;
    Id operation;
    Effect rest;
  };
  [[nodiscard]] const EffectCell& first_of(Effect effect) const { return effects_[effect]; }
  /// The variable's new value, or `unknown` if the operation does not apply.
  [[nodiscard]] Id apply(Id operation, Id value);

  /// The guards of the steps that a link offers its receiver, and its `holds`, in rising order.
  [[nodiscard]] std::vector<Id> offers(Level level, Id value);
  /// Empty if the step is not possible. Several if it compares hidden timestamps.
  [[nodiscard]] std::span<const Result> results(const LocalStep& step) {
    return outcomes(step).taken;
  }
  /// Those that lead beyond the bound, which `results` leaves out.
  [[nodiscard]] std::span<const Result> cut_results(const LocalStep& step) {
    return outcomes(step).cut;
  }

  // What the steps so far have shown.
  [[nodiscard]] const Coverage& coverage() const { return coverage_; }
  [[nodiscard]] const std::vector<LocalStep>& breaches() const { return breaches_; }
  [[nodiscard]] const std::set<StepKind>& cut_kinds() const { return cut_kinds_; }
  [[nodiscard]] const std::set<Id>& fair_guards(NodeId node) const {
    return nodes_[node.index()].fair_guards;
  }
  /// Whether a comparison went several ways, so that some states may be unreal.
  [[nodiscard]] bool approximate() const { return table_.approximate(); }

 private:
  struct Outcomes {
    std::vector<Result> taken{};
    std::vector<Result> cut{};
  };
  struct NodeTables {
    std::deque<std::optional<StateInfo>> infos;
    IdMap steps;  ///< By state and guard: an index into `results_`.
    std::set<Id> fair_guards;
    Level last_used_link = 0;
    /// Its state in the last world that was encoded.
    std::optional<std::pair<Process, Id>> last;
  };

  /// Gives a state of the table its `StateInfo`, and returns it.
  Id meet(NodeId node, Id state, unsigned distance);
  Id intern(Level level, Link link);
  [[nodiscard]] std::optional<Link> apply_to_link(const Operation& operation, Id value);
  template <class Offer>
  void for_each_step(const Link& link, const Offer& offer) const;
  [[nodiscard]] const Outcomes& outcomes(const LocalStep& step);
  [[nodiscard]] Outcomes learn(const LocalStep& step);
  [[nodiscard]] explorer::InputId input_of(const Operation& guard) const;
  [[nodiscard]] std::vector<Operation> life_changes(NodeId node, StepKind kind) const;

  System system_;
  explorer::TransitionTable table_;
  Work& work_;
  std::vector<Variable> variables_;
  std::vector<Level> node_levels_;
  std::vector<Level> link_levels_;
  std::vector<NodeTables> nodes_;
  std::map<Link, Id> link_ids_;
  std::deque<Link> links_;
  std::map<Operation, Id> operation_ids_;
  std::vector<Operation> operations_;
  IdMap effect_ids_;
  std::vector<EffectCell> effects_;
  IdMap applied_;
  std::vector<Outcomes> results_;
  IdMap due_;
  Coverage coverage_;
  std::vector<LocalStep> breaches_;
  std::set<StepKind> cut_kinds_;
};

}  // namespace ringcheck::symbolic

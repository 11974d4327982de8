#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/semantics/world.hpp"
#include "properties/evidence.hpp"
#include "properties/property.hpp"

// Runtime verification: checks properties along one run of the plain world. It is the reference for
// what each kind of property means on a finite run.

namespace ringcheck {

/// A property that a run broke.
struct Violation {
  std::string property;
  /// How many steps had been taken when it broke.
  std::size_t steps = 0;
  /// What is wrong, in a clause such as "nodes 1 and 2 are both inside".
  std::string detail;
  /// `error` if the property or a hook threw, so that it could not be evaluated.
  Finding finding = Finding::violation;
};

/// The one about `property`, or null.
[[nodiscard]] const Violation* find_violation(std::span<const Violation> violations,
                                              std::string_view property);

/// Where a run stands with a `leads_to`. The premise opens the obligation, and the goal meets it.
/// That of an `eventually` is opened by the start, and by every state after a fault, since what
/// undoes the goal may be a notice or a message that comes later.
struct Obligation {
  // These count the steps that had been taken.
  std::optional<std::size_t> open_since{};
  std::optional<std::size_t> goal_last_true{};
  bool ever_opened = false;
  std::string why_unmet{};                  ///< The user's reason, in the latest state.
  std::optional<std::size_t> last_fault{};  ///< Its step. Set only for an `eventually`.

  /// What is wrong if the run goes on as `how` says. Requires: it is open.
  [[nodiscard]] std::string violation(const Property& property, std::string_view how) const;
};

/// A world that is watched as it steps. It finds no violation that needs a loop, as starvation
/// does, or the solver, as a bound on waits does.
class Monitor {
 public:
  struct Counts {
    std::uint64_t requests = 0;
    std::uint64_t entries = 0;
    std::uint64_t messages = 0;
    unsigned worst_overtaking = 0;
  };

  /// Watches those of `properties` that apply. This and `apply` throw `AbstractionObserved` if one
  /// reads a fence count that the world hides.
  Monitor(World world, std::vector<Property> properties);
  /// Watches all of the protocol's properties.
  explicit Monitor(const World& world);

  /// As those of `World`.
  [[nodiscard]] bool begun() const { return world_.begun(); }
  [[nodiscard]] const std::vector<Step>& steps() const { return *possible_; }
  [[nodiscard]] bool allows(const Step& step) const {
    if (step.kind == StepKind::wait) return !possible_->empty() && world_.allows(step);
    return std::ranges::binary_search(*possible_, step.with({}));
  }
  /// A step that the bound cuts is checked too, with the state that it leads to. It is taken only
  /// if that shows something new, and then it ends the run.
  std::optional<Event> apply(const Step& step);
  /// Takes the steps that lead to where an engine starts. Faults among them count as having
  /// happened, but what else they show is left out of the coverage. Throws `InputError` if they
  /// end beyond the bound.
  void apply_prefix(std::span<const Step> prefix);

  [[nodiscard]] const World& world() const { return world_; }
  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] const Coverage& coverage() const { return coverage_; }
  /// The largest fence that an entry has had.
  [[nodiscard]] const std::optional<Fence>& last_fence() const { return last_fence_; }
  /// How often others have entered since the node's request was registered, if it is.
  [[nodiscard]] std::optional<unsigned> overtaken(NodeId node) const {
    return overtaken_[node.index()];
  }
  /// Requires: it watches this `leads_to`.
  [[nodiscard]] const Obligation& obligation(const Property& property) const {
    return obligations_.at(property.own);
  }
  /// The first violation of each property, in the order in which they happened.
  [[nodiscard]] const std::vector<Violation>& violations() const { return violations_; }
  [[nodiscard]] const Violation* violation(std::string_view property) const {
    return find_violation(violations_, property);
  }
  /// The names of the `reachable` properties that have come true.
  [[nodiscard]] const std::vector<std::string>& reached() const { return reached_; }

 private:
  [[nodiscard]] std::optional<Event> apply_cut(const Step& step);
  void observe_opening();
  void observe_step(const Event& event);
  void observe_change(const World& before);
  [[nodiscard]] Property::Reason check_step(const Property& property, const Event& event);
  [[nodiscard]] Sums sums() const;
  void observe_state();
  [[nodiscard]] Property::Reason check_state(const Property& property, const StateSummary& summary,
                                             ClusterView view);
  [[nodiscard]] Property::Reason update_obligation(const Property& property, bool can_move,
                                                   ClusterView view);
  [[nodiscard]] Property::Reason count_overtaking(NodeId entrant);
  void update_waiters(ClusterView view);
  template <class Check>
  void check_each(const Check& check);

  World world_;
  std::shared_ptr<const std::vector<Property>> properties_;
  Claims claims_;
  /// Copies share it, since it can list a million initial states.
  std::shared_ptr<const std::vector<Step>> possible_;
  std::size_t steps_taken_ = 0;
  bool beyond_bound_ = false;
  Counts counts_;
  Coverage coverage_;
  std::optional<Fence> last_fence_;
  std::vector<std::optional<unsigned>> overtaken_;
  std::map<const detail::Condition*, Obligation> obligations_;
  std::vector<Violation> violations_;
  std::vector<std::string> reached_;
};

}  // namespace ringcheck

#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "checker/timed/terms.hpp"
#include "checker/timed/zone.hpp"
#include "model/semantics/step.hpp"

// Symbolic execution of a piece of a user's code. It runs once for each way that its comparisons of
// times can come out, and the results form a decision diagram.

namespace ringcheck::timed {

/// A node's state or a message, with variables for its times.
enum class PartId : std::uint32_t { none = UINT32_MAX };

/// A part that a step makes, with the definition of each of its variables.
struct NewPart {
  PartId part;
  std::vector<Source> sources{};
  std::optional<Incarnation> only{};  ///< Of a message, as in `Outgoing`.
  auto operator<=>(const NewPart&) const = default;
};

/// What came of one run of the code.
struct Leaf {
  enum class Kind : std::uint8_t {
    nothing,  ///< The step is not possible, or the test finds nothing.
    step,
    witness,   ///< The state violates the invariant, or reaches the goal.
    excluded,  ///< The state is beyond the model's bound, or the message is outdated.
    refusal,   ///< The search cannot follow the code here.
  };
  Kind kind = Kind::nothing;
  std::string note{};  ///< Of a step, how it breaks the handler contract, if it does.
  // The rest is for a step.
  Step step{};  ///< Of a delivery, only the kind, the node and the choices.
  PartId node = PartId::none;
  PartId message = PartId::none;
  std::vector<NewPart> made{};  ///< The node's next state, and then what it sends.
  bool idle = false;            ///< The node stays as it is, and sends nothing.
  auto operator<=>(const Leaf&) const = default;
};

/// Whether the sum of `plus`, less that of `minus`, plus `offset`, is negative. With no readings it
/// stands for a free choice.
struct Test {
  std::vector<Reading> plus{};
  std::vector<Reading> minus{};
  std::int64_t offset = 0;

  /// Only a test of one difference on one clock narrows a zone.
  [[nodiscard]] bool is_difference() const {
    return plus.size() == 1 && minus.size() == 1 && plus[0].clock == minus[0].clock;
  }
  auto operator<=>(const Test&) const = default;
};

/// A leaf or a branch, and so the whole diagram below it.
enum class Diagram : std::int32_t { nothing = -1 };

struct Branch {
  Test test;
  Diagram yes;
  Diagram no;
  // For a difference, what each answer implies in true time. With drift the two overlap.
  Variable later{};
  Variable earlier{};
  Bound if_yes = unbounded;  ///< On `later - earlier`.
  Bound if_no = unbounded;   ///< On `earlier - later`.
};

inline constexpr const char* takes_a_number =
    "the model takes a plain number out of a time, with value() or describe()";

/// A length does not fit in a bound, so the search has to begin again in a coarser unit.
struct UnitTooFine {};

/// Converts lengths to the unit of true time that zones are in. At a `coarseness` of 1 a length
/// at either extreme rate is a whole number of those, so nothing is rounded.
struct Scale {
  Drift drift;
  std::int64_t coarseness = 1;

  /// The most true time that passes while the clock counts `length`, which may be negative.
  [[nodiscard]] std::int64_t longest(std::int64_t length, ClockId clock = ClockId{0}) const;
};

class Decisions {
 public:
  Decisions(Terms& terms, Scale scale) : terms_(terms), scale_(scale) { add(Leaf{}); }

  /// Calls `run` for each way that its comparisons can come out, as far as those on one clock do
  /// not contradict each other. So some ways may be in no real run.
  [[nodiscard]] Diagram explore(const std::function<Leaf()>& run);
  [[nodiscard]] Diagram either(Diagram one, Diagram other) { return add({}, one, other); }
  /// With its bounds, but in no diagram.
  [[nodiscard]] Branch branch_on(Test test) const;

  [[nodiscard]] static bool is_leaf(Diagram diagram) { return diagram <= Diagram::nothing; }
  /// Leaves are numbered from 0.
  [[nodiscard]] static std::size_t number_of(Diagram leaf) {
    return ~static_cast<std::uint32_t>(leaf);
  }
  [[nodiscard]] const Leaf& leaf(Diagram diagram) const { return *leaves_[number_of(diagram)]; }
  [[nodiscard]] const Branch& branch(Diagram diagram) const {
    return branches_[static_cast<std::size_t>(diagram)];
  }
  /// Each branch and leaf of it, once.
  [[nodiscard]] std::vector<Diagram> all_below(Diagram root) const;
  [[nodiscard]] const Scale& scale() const { return scale_; }
  /// How often code has run.
  [[nodiscard]] std::uint64_t runs() const { return runs_; }

 private:
  Diagram add(Leaf leaf);
  Diagram add(Test test, Diagram yes, Diagram no);
  Diagram explore_after(std::vector<bool> answers, const std::function<Leaf()>& run,
                        std::uint64_t last_run);

  Terms& terms_;
  Scale scale_;
  std::map<Leaf, Diagram> leaf_ids_;
  std::vector<const Leaf*> leaves_;
  std::map<std::tuple<Diagram, Diagram, Test>, Diagram> branch_ids_;
  std::deque<Branch> branches_;
  std::uint64_t runs_ = 0;
};

}  // namespace ringcheck::timed

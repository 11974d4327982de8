#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "checker/reduced/canonical_form.hpp"
#include "checker/reduced/real_run.hpp"
#include "checker/reduced/state_store.hpp"
#include "checker/reduced/tuple_checker.hpp"

// A breadth-first search of the reduced states of one system. It rests on guesses, about symmetry
// and about dead messages, and begins again whenever one was wrong. Only its last pass counts.

namespace ringcheck::reduced {

class ReducedSearch {
 public:
  /// Is given a run to a witness of a property, and returns whether that settled the property.
  using Confirm = std::function<bool(std::size_t property, Parts&, const ReducedRun&)>;

  /// What it knows of a property that it did not settle.
  enum class Outcome : std::uint8_t {
    unfinished,
    no_witness,
    unconfirmed,  ///< There are witnesses, but no run to one was confirmed.
    reads_links,
  };

  /// It looks only at the properties that are not `settled`, which may grow between its calls.
  ReducedSearch(const World& start, const std::vector<Property>& properties,
                const std::vector<bool>& settled, const Techniques& techniques, Confirm confirm,
                Work& work);

  /// Works for about that many units. Returns whether it is over: it has either expanded every
  /// state, or has no property left to look at. Throws `OutOfBudget`, `Stopped` and `NoProof`.
  [[nodiscard]] bool advance(std::uint64_t units);

  [[nodiscard]] Outcome outcome(std::size_t property) const;
  [[nodiscard]] std::uint64_t states() const { return pass_ ? pass_->store.size() : 0; }
  /// The nodes that it takes to be interchangeable.
  [[nodiscard]] std::vector<NodeSet> classes() const;
  [[nodiscard]] const Parts& parts() const { return parts_; }

  // These require that it is over.
  [[nodiscard]] Coverage coverage() const;
  [[nodiscard]] bool has_seen_a_message() const { return pass_->stepper.has_seen_a_message(); }
  [[nodiscard]] bool ignores_bound() const { return guesses_->checker.bound_reads_links(); }
  /// If so, some runs were not followed to their end.
  [[nodiscard]] bool has_a_hook_thrown() const { return pass_->has_a_hook_thrown; }

 private:
  /// All that depends on which nodes are taken to be interchangeable.
  struct Guesses {
    explicit Guesses(ReducedSearch& search);
    Symmetry symmetry;
    CanonicalForm canonical;
    DeadMessages dead;
    TupleChecker checker;
  };
  struct Pass {
    explicit Pass(ReducedSearch& search);
    Stepper stepper;
    StateStore store;
    std::vector<unsigned> failed_runs;  ///< By property.
    std::uint64_t cut = 0;
    bool has_a_hook_thrown = false;
    bool is_complete = false;  ///< Every state was expanded, and no guess was wrong.
  };

  void begin_pass();
  /// Returns false at the end of the pass.
  [[nodiscard]] bool expand_next();
  void visit(State& state, const Arrival& arrival, std::uint32_t flags);
  void report(const Witness& witness, const Arrival& arrival, bool canonical);
  [[nodiscard]] ReducedRun run_to(const Arrival& arrival, bool canonical);
  void rename(ReducedRun& run, const Renaming& renaming);
  void update_open();

  Parts parts_;
  const std::vector<Property>& properties_;
  const std::vector<bool>& settled_;
  Techniques techniques_;
  Confirm confirm_;
  Work& work_;
  std::vector<bool> open_;
  std::vector<bool> reads_links_;
  std::set<Swap> refuted_;
  std::unique_ptr<Guesses> guesses_;
  std::unique_ptr<Pass> pass_;
  // These are kept for their memory.
  State current_;
  State next_;
};

}  // namespace ringcheck::reduced

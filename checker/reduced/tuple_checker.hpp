#pragma once

#include <functional>
#include <span>
#include <tuple>
#include <vector>

#include "checker/reduced/symmetry.hpp"

// Asks a model's tests about tuples of local states, which are all that the reductions preserve.
// A test is asked about every image of a tuple, so it need not be symmetric. It is shown empty
// links, and what it says after looking at them does not count.

namespace ringcheck::reduced {

/// An image of a tuple in which an invariant is false, a `reachable` true, or either throws.
struct Witness {
  std::size_t property;
  Renaming renaming;
};

class TupleChecker {
 public:
  /// It asks only about the properties that are `open`.
  TupleChecker(Parts& parts, Symmetry& symmetry, const std::vector<Property>& properties,
               const std::vector<bool>& open, Work& work);

  /// One for each property that has any.
  [[nodiscard]] std::vector<Witness> witnesses(const State& state);
  /// Whether the model's bound on whole states allows it. Throws `Asymmetry` and `NoProof`.
  [[nodiscard]] bool within_bound(const State& state);

  /// Has to be called when a property opens or closes.
  void forget();

  [[nodiscard]] bool reads_links(std::size_t property) const { return reads_links_[property]; }
  /// If so, states were taken to be within the bound that may not be.
  [[nodiscard]] bool bound_reads_links() const { return bound_reads_links_; }

 private:
  /// Local states of distinct nodes, in the order of the nodes.
  struct Tuple {
    std::vector<Part> locals;
    Id history = 0;  ///< No renaming changes it.
    friend std::strong_ordering compare(const Tuple& left, const Tuple& right) {
      return std::tie(left.locals, left.history) <=> std::tie(right.locals, right.history);
    }
  };
  /// Tuples, numbered in the order in which they came.
  class TupleSet {
   public:
    [[nodiscard]] Id find(const Tuple& tuple) const;
    Id add(const Tuple& tuple);
    [[nodiscard]] const Tuple& operator[](Id id) const { return tuples_[id]; }

   private:
    explorer::Interner<Tuple> tuples_;
  };
  using Visit = std::function<void(const Tuple&, const std::function<Renaming()>&)>;

  /// Visits each image, nearest first, with a way to get its renaming.
  void for_each_image(const Tuple& tuple, const Visit& visit);
  /// Asks the pairwise invariants about a pair, or the other tests about a whole tuple.
  void find_witnesses(const Tuple& tuple, bool pairwise, std::vector<Witness>& found);
  [[nodiscard]] bool is_harmless(Part one, Part other);
  [[nodiscard]] bool is_witness(std::size_t property, std::span<const Part> locals, Id history = 0);
  [[nodiscard]] bool bound_allows(const Tuple& tuple);
  [[nodiscard]] ClusterView view_without_links(std::span<const Part> locals, Id history,
                                               const Inbox* shown);

  Parts& parts_;
  Symmetry& symmetry_;
  const std::vector<Property>& properties_;
  const std::vector<bool>& open_;
  Work& work_;
  std::vector<std::size_t> pairwise_;
  std::vector<std::size_t> on_whole_tuples_;
  std::vector<bool> reads_links_;
  bool bound_reads_links_ = false;

  IdMap orbit_of_pair_{65};
  std::vector<bool> orbit_is_harmless_;
  TupleSet harmless_tuples_;
  TupleSet tested_against_bound_;
  std::vector<bool> is_within_bound_;

  const Inbox no_messages_;
  bool links_read_ = false;
  std::vector<NodeView> view_;
};

}  // namespace ringcheck::reduced

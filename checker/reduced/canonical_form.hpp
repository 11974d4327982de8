#pragma once

#include <vector>

#include "checker/reduced/symmetry.hpp"

// Picks one state to stand for all that differ from it only in the names of nodes. It sorts the
// nodes by the roles that they have in the state's parts, so it never lists the renamings. Where
// roles tie, two states of a class may both be kept, which costs time but no soundness.

namespace ringcheck::reduced {

class CanonicalForm {
 public:
  CanonicalForm(Parts& parts, Symmetry& symmetry, Work& work);

  /// Renames the state, and returns how. That lasts until the next call.
  const Renaming& rename(State& state);

 private:
  /// The sums of a node's roles. That in the local states counts first, so that states with the
  /// same nodes and different messages get the same names and can be compared.
  struct Signature {
    std::uint64_t in_locals = 0;
    std::uint64_t in_messages = 0;
    auto operator<=>(const Signature&) const = default;
  };
  /// A class of nodes. The generator `first + n - 1` swaps its first node and its nth.
  struct Class {
    std::vector<NodeId> nodes;
    Id first;
    [[nodiscard]] Generator swap_with(std::size_t nth) const {
      return Generator{first + static_cast<Id>(nth) - 1};
    }
  };

  /// A number for each node, which renaming the part and the node together does not change.
  [[nodiscard]] const Id* roles_in(Part part);
  void find_roles(Part part);
  void sign(const State& state);
  void sort_nodes(const Class& nodes, State& state);
  /// Swaps two neighbours with like roles, if that gives a lesser state.
  [[nodiscard]] bool break_tie(const Class& nodes, std::size_t nth, State& state);
  void apply(Generator generator, State& state);

  Parts& parts_;
  Symmetry& symmetry_;
  Work& work_;
  std::size_t nodes_;
  std::vector<Class> classes_;
  Growing<Id> roles_;  ///< By part and node, or 0.
  Id role_count_ = 0;
  Renaming renaming_;
  // These are kept for their memory.
  std::vector<Signature> signatures_;
  std::vector<Part> swapped_;
};

}  // namespace ringcheck::reduced

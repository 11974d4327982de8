#pragma once

#include <set>
#include <span>
#include <vector>

#include "checker/reduced/parts.hpp"

// Finds out which nodes are interchangeable, from the rows alone. It assumes that they are, pairs
// each row in use with the row that has two nodes swapped, and gives up on those two as soon as the
// rows differ in more than names.

namespace ringcheck::reduced {

/// Exchanges the names of two nodes.
struct Swap {
  NodeId first;
  NodeId other;

  [[nodiscard]] NodeId operator()(NodeId node) const {
    return node == first ? other : node == other ? first : node;
  }
  auto operator<=>(const Swap&) const = default;
};

/// Thrown when two nodes turn out not to be interchangeable.
struct Asymmetry {
  Swap swap;
};

/// One of `Symmetry::generators`.
enum class Generator : Id {};
/// Generators to apply, from left to right.
using Renaming = std::vector<Generator>;

/// Puts each node into the first class whose first node it is not known to differ from, and returns
/// the classes that have several.
[[nodiscard]] std::vector<NodeSet> classes_of(std::size_t nodes, const std::set<Swap>& refuted);

/// Its generators swap the first node of a class with each of the others. Each maps parts to parts,
/// is its own inverse, leaves each initial state as it is, and commutes with every verified row. So
/// the image of a run of verified rows is a run, and nothing more is assumed.
class Symmetry {
 public:
  /// This and `verify` throw `Asymmetry`, after which it is of no use.
  Symmetry(Parts& parts, std::vector<NodeSet> classes, Work& work);

  /// Verifies the row and all of its images, which gives the parts that they make their images.
  ///
  /// Requires: its state and its message are initial, or come from a verified row or a crash.
  void verify(RowId row) {
    if (is_verified_[number_of(row)] == 0) verify_with_images(row);
  }
  /// In the order in which they were verified.
  [[nodiscard]] const std::vector<RowId>& verified() const { return verified_; }

  [[nodiscard]] const std::vector<NodeSet>& classes() const { return classes_; }
  /// Class by class, in the order of the nodes.
  [[nodiscard]] const std::vector<Generator>& generators() const { return generators_; }
  [[nodiscard]] Swap swap_of(Generator generator) const { return swaps_[number_of(generator)]; }

  [[nodiscard]] Part image(Generator generator, Part part) { return slot(generator, part); }
  [[nodiscard]] Move image(Generator generator, const Move& move);
  /// Renames a local state for each node, in place.
  void rename_locals(Generator generator, std::span<Part> locals);

 private:
  [[nodiscard]] Part& slot(Generator generator, Part part) {
    return images_[std::size_t{number_of(part)} * swaps_.size() + number_of(generator)];
  }
  [[nodiscard]] InputId image(Generator generator, NodeId node, InputId input);
  void verify_with_images(RowId row);
  void match_effects(Generator generator, RowId one, RowId other) const;
  void match_runs(Generator generator, const HandlerRun& one, const HandlerRun& other);
  void match_start(Generator generator, const State& start);
  /// Makes each the image of the other.
  void match_parts(Generator generator, Part one, Part other);
  void require(Generator generator, bool symmetric) const;

  Parts& parts_;
  Work& work_;
  std::vector<NodeSet> classes_;
  std::vector<Swap> swaps_;
  std::vector<Generator> generators_;
  Growing<Part> images_{Part::none};
  Growing<std::uint8_t> is_verified_;
  std::vector<RowId> verified_;
};

}  // namespace ringcheck::reduced

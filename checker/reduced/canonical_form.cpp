#include "checker/reduced/canonical_form.hpp"

#include <algorithm>
#include <array>

namespace ringcheck::reduced {

CanonicalForm::CanonicalForm(Parts& parts, Symmetry& symmetry, Work& work)
    : parts_(parts), symmetry_(symmetry), work_(work), nodes_(parts.system().slots()) {
  for (Id first = 0; const NodeSet& nodes : symmetry.classes()) {
    classes_.push_back({{nodes.begin(), nodes.end()}, first});
    first += static_cast<Id>(nodes.size() - 1);
  }
}

const Renaming& CanonicalForm::rename(State& state) {
  renaming_.clear();
  if (classes_.empty()) return renaming_;
  sign(state);
  for (const Class& nodes : classes_) sort_nodes(nodes, state);
  for (bool lessened = true; lessened;) {
    lessened = false;
    for (const Class& nodes : classes_) {
      for (std::size_t nth = 1; nth < nodes.nodes.size(); ++nth)
        lessened |= break_tie(nodes, nth, state);
    }
  }
  if (!renaming_.empty()) parts_.sort(state.messages);
  work_.add((nodes_ + state.messages.size()) * (nodes_ + renaming_.size()) / 64);
  return renaming_;
}

const Id* CanonicalForm::roles_in(Part part) {
  const std::size_t first = number_of(part) * nodes_;
  if (roles_[first + nodes_ - 1] == 0) find_roles(part);
  return &roles_[first];
}

// A role is an orbit of pairs of a part and a node.
void CanonicalForm::find_roles(Part part) {
  for (const NodeId start : NodeSet::first(nodes_)) {
    const Id role = static_cast<Id>(explorer::mixed(explorer::mixed(1, ++role_count_), 0)) | 1;
    std::vector<std::pair<Part, NodeId>> pending{{part, start}};
    while (!pending.empty()) {
      const auto [it, node] = pending.back();
      pending.pop_back();
      Id& slot = roles_[number_of(it) * nodes_ + node.index()];
      if (slot != 0) continue;
      slot = role;
      work_.add(1 + nodes_ / 8);
      for (const Generator generator : symmetry_.generators())
        pending.emplace_back(symmetry_.image(generator, it), symmetry_.swap_of(generator)(node));
    }
  }
}

void CanonicalForm::sign(const State& state) {
  signatures_.assign(nodes_, {});
  for (const Part local : state.locals) {
    const Id* const roles = roles_in(local);
    for (std::size_t node = 0; node < nodes_; ++node) signatures_[node].in_locals += roles[node];
  }
  for (const Part message : state.messages) {
    const Id* const roles = roles_in(message);
    for (std::size_t node = 0; node < nodes_; ++node) signatures_[node].in_messages += roles[node];
  }
}

// Only swaps with the first place are at hand. So the node that is there goes to its own place, or,
// if it is there already, changes with one that is not.
void CanonicalForm::sort_nodes(const Class& nodes, State& state) {
  const std::size_t size = nodes.nodes.size();
  const auto key = [&](std::size_t nth) {
    return std::pair{signatures_[nodes.nodes[nth].index()], nth};
  };
  std::array<std::uint8_t, max_nodes> place{};
  for (std::size_t one = 0; one < size; ++one) {
    for (std::size_t other = 0; other < one; ++other) ++place[key(other) < key(one) ? one : other];
  }
  for (std::size_t misplaced = 1; misplaced < size;) {
    if (place[misplaced] == misplaced) {
      ++misplaced;
      continue;
    }
    const std::size_t nth = place[0] != 0 ? place[0] : misplaced;
    std::swap(place[0], place[nth]);
    apply(nodes.swap_with(nth), state);
  }
}

bool CanonicalForm::break_tie(const Class& nodes, std::size_t nth, State& state) {
  const Signature one = signatures_[nodes.nodes[nth - 1].index()];
  const Signature other = signatures_[nodes.nodes[nth].index()];
  if (one.in_locals != other.in_locals) return false;
  const Generator later = nodes.swap_with(nth);
  const std::array by_way_of_first{later, nth > 1 ? nodes.swap_with(nth - 1) : later, later};
  const auto swaps = std::span{by_way_of_first}.first(nth > 1 ? 3 : 1);

  swapped_ = state.locals;
  for (const Generator generator : swaps) symmetry_.rename_locals(generator, swapped_);
  if (swapped_ > state.locals) return false;
  if (swapped_ == state.locals) {
    if (one != other) return false;
    // A sum of hashes orders sets of messages without sorting them.
    std::uint64_t before = 0;
    std::uint64_t after = 0;
    for (Part message : state.messages) {
      before += explorer::mixed(1, number_of(message));
      for (const Generator generator : swaps) message = symmetry_.image(generator, message);
      after += explorer::mixed(1, number_of(message));
    }
    if (after >= before) return false;
  }
  for (const Generator generator : swaps) apply(generator, state);
  return true;
}

void CanonicalForm::apply(Generator generator, State& state) {
  symmetry_.rename_locals(generator, state.locals);
  for (Part& message : state.messages) message = symmetry_.image(generator, message);
  const auto [first, other] = symmetry_.swap_of(generator);
  std::swap(signatures_[first.index()], signatures_[other.index()]);
  renaming_.push_back(generator);
}

}  // namespace ringcheck::reduced

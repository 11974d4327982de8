#include "checker/explicit/state_checker.hpp"

#include <algorithm>

#include "checker/explicit/state_view.hpp"

namespace ringcheck::explorer {
namespace {

/// More than there can be pairs of nodes.
constexpr unsigned pair_cache_bits = 15;
/// More than there can be nodes.
constexpr unsigned inbox_cache_bits = 12;

}  // namespace

StateChecker::StateChecker(const SearchPlan& plan, const TransitionTable& tables,
                           const Layout& layout, Graph& graph)
    : plan_(plan),
      tables_(tables),
      labels_(tables.labels()),
      layout_(layout),
      graph_(graph),
      node_labels_(tables.nodes().size()) {
  look_for(std::vector<bool>(plan.properties.size(), true));
}

void StateChecker::look_for(const std::vector<bool>& open) {
  using Kind = Property::Kind;
  open_ = open;
  witnesses_.assign(2 * open.size(), std::nullopt);
  open_step_flags_ = 0;
  on_nodes_.clear();
  pairwise_.clear();
  on_steps_.clear();
  reads_messages_ = false;
  for (std::size_t index = 0; index < open.size(); ++index) {
    if (!open[index]) continue;
    const Property& property = plan_.properties[index];
    open_step_flags_ |= violation_flag(plan_.properties, index);
    if (property.is_pairwise()) {
      pairwise_.push_back(index);
    } else if (property.kind == Kind::step_invariant) {
      on_steps_.push_back(index);
    } else if (property.own != nullptr || plan_.has_marks(index)) {
      on_nodes_.push_back(index);
    }
    reads_messages_ |= property.reads_messages;
  }
  reads_nodes_ = !on_nodes_.empty() || !on_steps_.empty();
  if (reads_messages_) inbox_labels_.resize(1U << inbox_cache_bits);
  if (!pairwise_.empty())
    harmless_pairs_.resize(1U << pair_cache_bits, IdMap::key(unknown, unknown));
}

// Two nodes with the same two ids get different slots, so a hit is exact.
Sums StateChecker::labels_in_flight(const Word* key) {
  Sums sums;
  for (std::size_t node = 0; node < node_labels_.size(); ++node) {
    const Id inbox = layout_.fields()[inbox_field(node)].get(key);
    if (inbox == 0) continue;
    const Id local = layout_.fields()[local_field(node)].get(key);
    const std::uint64_t ids = IdMap::key(local, inbox);
    InboxLabels& known = inbox_labels_[(ids * golden_ratio >> (64 - inbox_cache_bits)) ^ node];
    if (known.ids != ids) {
      known = {ids, with_fences(tables_.fences(), [&] {
                 return labels_.of_inbox(tables_.nodes()[node].states[local].process,
                                         tables_.channels().inbox(node, inbox));
               })};
    }
    sums += known.sums;
  }
  return sums;
}

void StateChecker::read_labels(const Word* key) {
  for (std::size_t node = 0; Sums& sums : node_labels_) {
    sums = tables_.nodes()[node].facts[layout_.fields()[local_field(node)].get(key)].labels;
    ++node;
  }
}

bool StateChecker::check_summary(const Origin& origin, const StateSummary& summary) {
  labels_.add_situations(summary.sums, coverage_);
  bool harmless = true;
  for (std::size_t index = 0; index < open_.size(); ++index) {
    const auto& violated_by = plan_.properties[index].violated_by;
    if (!open_[index] || !violated_by || !violated_by(summary)) continue;
    note_witness(index, origin.key);
    harmless = false;
  }
  return harmless;
}

template <class Test>
void StateChecker::note_if(std::size_t witness, const Word* key, const Test& test) {
  bool found = true;
  try {
    found = test(plan_.properties[witness % open_.size()]);
  } catch (const UserCodeError&) {  // NOLINT(bugprone-empty-catch): it counts as found.
  }
  if (found) note_witness(witness, key);
}

void StateChecker::check_nodes(const Origin& origin, const StateSummary& summary,
                               bool with_pairwise) {
  read_view(tables_, layout_, origin.key, view_);
  if (plan_.keeps_graph) read_labels(origin.key);
  const ShownState state{origin.state, summary, node_labels_, view_};
  const auto check = [&](std::size_t index) {
    note_if(index, origin.key, [&](const Property& property) {
      if (plan_.has_marks(index)) mark(state, plan_, index, tables_, graph_, coverage_);
      return property.is_witnessed_by(summary, view_);
    });
  };
  tables_.in_every_order([&] {
    std::ranges::for_each(on_nodes_, check);
    if (with_pairwise) std::ranges::for_each(pairwise_, check);
  });
}

// Two pairs of nodes with the same two ids get different slots, so a hit is exact.
bool StateChecker::pairs_are_harmless(const Word* key) {
  const std::vector<NodeTable>& nodes = tables_.nodes();
  std::array<Id, max_nodes> locals;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::size_t pair = 0;
  for (std::size_t one = 0; one < nodes.size(); ++one) {
    locals[one] = layout_.fields()[local_field(one)].get(key);
    for (std::size_t other = 0; other < one; ++other, ++pair) {
      const std::uint64_t ids = IdMap::key(locals[one], locals[other]);
      const std::size_t slot = (ids * golden_ratio >> (64 - pair_cache_bits)) ^ pair;
      if (harmless_pairs_[slot] == ids) continue;
      if (!pair_is_harmless(nodes[one].states[locals[one]].process,
                            nodes[other].states[locals[other]].process))
        return false;
      harmless_pairs_[slot] = ids;
    }
  }
  return true;
}

bool StateChecker::pair_is_harmless(const Process& one, const Process& other) const try {
  return one.durable() == nullptr || other.durable() == nullptr ||
         with_fences(tables_.fences(), [&] {
           return std::ranges::none_of(pairwise_, [&](std::size_t index) {
             return plan_.properties[index].why_false(*one.durable(), *other.durable()).has_value();
           });
         });
} catch (const UserCodeError&) {
  return false;
}

void StateChecker::check_steps(const Batch& batch, const Origin& origin) {
  tables_.in_every_order([&] {
    for (std::size_t move = origin.moves_begin; move < origin.moves_end; ++move) {
      if (tables_.leads_nowhere(batch.labels[move].row())) continue;
      read_view(tables_, layout_, &batch.keys[move * layout_.words()], view_after_);
      for (const std::size_t index : on_steps_) {
        note_if(index, origin.key, [&](const Property& property) {
          return property.why_false(view_, view_after_).has_value();
        });
      }
    }
  });
}

void StateChecker::check_beyond_bound(const Batch& batch, const Origin& origin) {
  for (std::size_t move = origin.moves_begin; move < origin.moves_end; ++move) {
    const Label label = batch.labels[move];
    if (!label.cut() || tables_.leads_nowhere(label.row())) continue;
    const Word* const key = &batch.keys[move * layout_.words()];
    read_view(tables_, layout_, key, view_after_);
    read_labels(key);
    Sums sums = reads_messages_ ? labels_in_flight(key) : Sums{};
    for (const Sums of_node : node_labels_) sums += of_node;
    const auto summary = StateSummary::beyond_bound(sums, tables_.system());
    tables_.in_every_order([&] {
      for (std::size_t index = 0; index < open_.size(); ++index) {
        if (!open_[index]) continue;
        note_if(open_.size() + index, origin.key, [&](const Property& property) {
          return property.is_witnessed_by(summary, view_after_);
        });
      }
    });
  }
}

void StateChecker::note_steps(const Origin& origin) {
  for (std::size_t index = 0; index < open_.size(); ++index) {
    const std::uint32_t flag = violation_flag(plan_.properties, index);
    if ((origin.facts.violations & open_step_flags_ & flag) != 0) note_witness(index, origin.key);
  }
}

void StateChecker::note_witness(std::size_t witness, const Word* key) {
  // Comparing two states reads their fences, which must not count as the protocol reading them.
  detail::CounterAbstraction none;
  const AbstractionScope scope{none};
  keep_least(witnesses_[witness], layout_.unpacked(key), tables_);
}

void keep_least(std::optional<StateVector>& least, StateVector state,
                const TransitionTable& tables) {
  if (!least || std::is_lt(tables.order(state, *least))) least = std::move(state);
}

}  // namespace ringcheck::explorer

#include "checker/explicit/state_checker.hpp"

#include <algorithm>

#include "checker/explicit/state_view.hpp"

namespace ringcheck::explorer {
namespace {

/// More than there can be pairs of nodes.
constexpr unsigned pair_cache_bits = 15;

}  // namespace

StateChecker::StateChecker(const SearchPlan& plan, const TransitionTable& tables,
                           const Layout& layout, Graph& graph)
    : plan_(plan), tables_(tables), layout_(layout), graph_(graph) {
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
  reads_nodes_ = plan_.keeps_graph;
  for (std::size_t index = 0; index < open.size(); ++index) {
    if (!open[index]) continue;
    const Property& property = plan_.properties[index];
    open_step_flags_ |= violation_flag(plan_.properties, index);
    if (property.is_pairwise()) {
      pairwise_.push_back(index);
    } else if (property.kind == Kind::step_invariant) {
      on_steps_.push_back(index);
    } else if (property.own != nullptr || property.kind == Kind::overtaking) {
      on_nodes_.push_back(index);
    }
    reads_nodes_ |= property.kind == Kind::summary_invariant && !property.ignores_tokens;
  }
  reads_nodes_ |= !on_nodes_.empty() || !on_steps_.empty();
  if (!pairwise_.empty())
    harmless_pairs_.resize(1U << pair_cache_bits, IdMap::key(unknown, unknown));
}

bool StateChecker::check_summary(const Origin& origin, unsigned tokens) {
  const StateSummary summary = origin.facts.summary(tokens);
  coverage_.add(summary);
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

unsigned StateChecker::check_nodes(const Origin& origin, bool with_pairwise) {
  return with_fences(tables_.fences(), [&] {
    read_view(tables_, layout_, origin.key, view_);
    Waiters waiters = waiters_in(origin);
    Goals goals{.dead_end = !origin.facts.can_move()};
    const auto check = [&](std::size_t index) {
      note_if(index, origin.key, [&](const Property& property) {
        if (property.tests_states()) return property.is_witnessed_by(view_);
        if (property.kind == Property::Kind::overtaking) {
          waiters.registered = registered(waiters.overtakable);
        } else {
          if (property.has_premise_in(view_)) goals.premise |= plan_.goal_bit(index);
          if (property.why_false(view_)) goals.unmet |= plan_.goal_bit(index);
        }
        return false;
      });
    };
    std::ranges::for_each(on_nodes_, check);
    if (with_pairwise) std::ranges::for_each(pairwise_, check);
    if (plan_.keeps_graph) graph_.set_waiters(origin.state, waiters);
    if (plan_.has_goals) graph_.set_goals(origin.state, goals);
    unsigned tokens = 0;
    for (const NodeView& node : view_) tokens += node.tokens;
    return tokens;
  });
}

Waiters StateChecker::waiters_in(const Origin& origin) const {
  Waiters waiters;
  for (std::size_t node = 0; node < view_.size(); ++node) {
    const Id local = layout_.fields()[local_field(node)].get(origin.key);
    waiters.waiting |= NodeBits{view_[node].phase == Phase::waiting} << node;
    waiters.overtakable |= NodeBits{tables_.nodes()[node].facts[local].overtakable} << node;
  }
  if (origin.facts.count.members() == 0) waiters.waiting = 0;
  return waiters;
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
  with_fences(tables_.fences(), [&] {
    for (std::size_t move = origin.moves_begin; move < origin.moves_end; ++move) {
      if (tables_.leads_nowhere(batch.labels[move].row())) continue;
      read_view(tables_, layout_, &batch.keys[move * layout_.words()], view_after_);
      for (const std::size_t index : on_steps_) {
        note_if(index, origin.key, [&](const Property& property) {
          return property.why_false(view_, view_after_).has_value();
        });
      }
    }
    return true;
  });
}

void StateChecker::check_beyond_bound(const Batch& batch, const Origin& origin) {
  for (std::size_t move = origin.moves_begin; move < origin.moves_end; ++move) {
    const Label label = batch.labels[move];
    if (!label.cut() || tables_.leads_nowhere(label.row())) continue;
    with_fences(tables_.fences(), [&] {
      read_view(tables_, layout_, &batch.keys[move * layout_.words()], view_after_);
      const StateSummary summary = summary_beyond_bound(view_after_, tables_.system());
      for (std::size_t index = 0; index < open_.size(); ++index) {
        if (!open_[index]) continue;
        note_if(open_.size() + index, origin.key, [&](const Property& property) {
          return property.is_witnessed_by(summary, view_after_);
        });
      }
      return true;
    });
  }
}

NodeBits StateChecker::registered(NodeBits overtakable) {
  if (overtakable == 0) return 0;
  NodeBits bits = 0;
  for (const NodeId node : registered_in(tables_.protocol(), view_))
    bits |= NodeBits{1} << node.index();
  if ((bits & overtakable) != 0) coverage_.add(Situation::registration);
  return bits & overtakable;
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

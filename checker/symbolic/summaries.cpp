#include "checker/symbolic/summaries.hpp"

#include <algorithm>
#include <ringcheck/detail/assert.hpp>

namespace ringcheck::symbolic {
namespace {

// A summary is the value of a level, so it has to fit an id. Seven bits hold any count of nodes.
constexpr unsigned most_tokens = 511;

Id packed(const StateSummary& it) {
  return it.inside | it.waiting << 7 | it.members << 14 | std::min(it.tokens, most_tokens) << 21 |
         Id{it.can_move} << 30 | Id{it.recovering} << 31;
}

StateSummary unpacked(Id bits) {
  return {bits & 127,       bits >> 7 & 127,       bits >> 21 & most_tokens,
          bits >> 14 & 127, (bits >> 30 & 1) != 0, bits >> 31 != 0};
}

Id sum_of(Id left, Id right) {
  const StateSummary one = unpacked(left);
  const StateSummary other = unpacked(right);
  return packed({one.inside + other.inside, one.waiting + other.waiting, one.tokens + other.tokens,
                 one.members + other.members, one.can_move || other.can_move,
                 one.recovering || other.recovering});
}

}  // namespace

Summaries::Summaries(Diagrams& diagrams, Encoding& encoding, Offers& offers)
    : diagrams_(diagrams),
      encoding_(encoding),
      offers_(offers),
      bottom_(static_cast<Level>(encoding.variables().size())),
      without_nodes_(diagrams.work()),
      without_links_(diagrams.work()),
      sums_(diagrams.work()),
      with_members_(diagrams.work()) {}

std::vector<StateSummary> Summaries::of(Set set) {
  std::vector<StateSummary> all;
  if (set == empty_set) return all;
  for (const Arc arc : diagrams_.arcs(eliminate_nodes(set))) all.push_back(unpacked(arc.value));
  return all;
}

// It fixes one level after another, each by bisection of its arcs.
Assignment Summaries::find(Set set, const std::function<bool(const StateSummary&)>& test) {
  std::vector<std::pair<Level, Id>> fixed;
  const auto has_one = [&](Level level, std::span<const Arc> arcs) {
    Set part = diagrams_.build(level, [&](const auto& add) {
      for (const Arc arc : arcs) add(arc.value, arc.child);
    });
    for (auto above = fixed.rbegin(); above != fixed.rend(); ++above) {
      part = diagrams_.build(above->first, [&](const auto& add) { add(above->second, part); });
    }
    return std::ranges::any_of(of(part), test);
  };
  Assignment state(bottom_);
  while (set != terminal) {
    const Level level = diagrams_.level(set);
    std::span arcs = diagrams_.arcs(set);
    while (arcs.size() > 1) {
      const std::size_t half = arcs.size() / 2;
      arcs = has_one(level, arcs.first(half)) ? arcs.first(half) : arcs.subspan(half);
    }
    fixed.emplace_back(level, state[level] = arcs.front().value);
    set = arcs.front().child;
  }
  return state;
}

Set Summaries::with_members(Set set) {
  if (set == empty_set || set == terminal) return empty_set;
  return with_members_.get(set, 0, [&] {
    const Variable& variable = encoding_.variables()[diagrams_.level(set)];
    return diagrams_.build(diagrams_.level(set), [&](const auto& add) {
      for (const Arc arc : diagrams_.arcs(set)) {
        const bool member =
            variable.is_node && encoding_.info(variable.to, arc.value).summary.members > 0;
        add(arc.value, member ? arc.child : with_members(arc.child));
      }
    });
  });
}

/// What is left has only the links into nodes above `set`, and the summary.
Set Summaries::eliminate_nodes(Set set) {
  if (set == terminal) return diagrams_.build(bottom_, [](const auto& add) { add(0, terminal); });
  return without_nodes_.get(set, 0, [&] {
    const Level level = diagrams_.level(set);
    const Variable& variable = encoding_.variables()[level];
    if (!variable.is_node) {
      return diagrams_.build(level, [&](const auto& add) {
        for (const Arc arc : diagrams_.arcs(set)) add(arc.value, eliminate_nodes(arc.child));
      });
    }
    Set all = empty_set;
    for (const Arc arc : diagrams_.arcs(set)) {
      const Set rest = eliminate_links(eliminate_nodes(arc.child),
                                       receiver_of(variable.to, arc.value, arc.child));
      all =
          diagrams_.unite(all, plus(rest, packed(encoding_.info(variable.to, arc.value).summary)));
    }
    return all;
  });
}

Set Summaries::eliminate_links(Set set, Id receiver) {
  const Level level = diagrams_.level(set);
  if (level == bottom_) return set;
  return without_links_.get(set, receiver, [&] {
    if (encoding_.variables()[level].to != receivers_[receiver]->node) {
      return diagrams_.build(level, [&](const auto& add) {
        for (const Arc arc : diagrams_.arcs(set))
          add(arc.value, eliminate_links(arc.child, receiver));
      });
    }
    Set all = empty_set;
    for (const Arc arc : diagrams_.arcs(set)) {
      const Id summary = summary_of_link(level, arc.value, *receivers_[receiver]);
      all = diagrams_.unite(all, plus(eliminate_links(arc.child, receiver), summary));
    }
    return all;
  });
}

Set Summaries::plus(Set set, Id summary) {
  if (summary == 0) return set;
  return sums_.get(set, summary, [&] {
    const Level level = diagrams_.level(set);
    return diagrams_.build(level, [&](const auto& add) {
      for (const Arc arc : diagrams_.arcs(set)) {
        level == bottom_ ? add(sum_of(arc.value, summary), terminal)
                         : add(arc.value, plus(arc.child, summary));
      }
    });
  });
}

Id Summaries::receiver_of(NodeId node, Id state, Set below) {
  Receiver receiver{node, {}};
  for (const Id offer : offers_.to(node, below)) {
    if (encoding_.matters_to({node, state, offer})) receiver.offers.push_back(offer);
  }
  const auto [entry, is_new] =
      receiver_ids_.try_emplace(std::move(receiver), static_cast<Id>(receivers_.size()));
  if (is_new) receivers_.push_back(&entry->first);
  return entry->second;
}

Id Summaries::summary_of_link(Level level, Id value, const Receiver& receiver) {
  const Link& link = encoding_.link(value);
  StateSummary summary{.can_move = link.receiver.up && !link.envelopes.empty()};
  for (const Id id : link.envelopes)
    summary.recovering |= encoding_.envelope(id).message->is_recovery();
  for (const Id id : receiver.offers) {
    const Operation offer = encoding_.operation(id);
    if (offer.level != level) continue;
    if (offer.kind == Operation::Kind::holds) {
      summary.tokens += static_cast<unsigned>(std::ranges::count(link.envelopes, offer.argument));
    } else if (encoding_.apply(id, value) != unknown) {
      summary.can_move = summary.recovering = true;  // A notice is due.
    }
  }
  return packed(summary);
}

}  // namespace ringcheck::symbolic

#include "checker/symbolic/summaries.hpp"

#include <algorithm>
#include <ringcheck/detail/assert.hpp>

namespace ringcheck::symbolic {

Summaries::Summaries(Diagrams& diagrams, Encoding& encoding, Offers& offers, Labels labels)
    : diagrams_(diagrams),
      encoding_(encoding),
      offers_(offers),
      labels_(std::move(labels)),
      bottom_(static_cast<Level>(encoding.variables().size())),
      without_nodes_(diagrams.work()),
      without_links_(diagrams.work()),
      sums_(diagrams.work()) {
  intern({});
}

Id Summaries::intern(StateSummary summary) {
  summary.sums = labels_.capped(summary.sums);
  if (summary_ids_.find(summary.key()) == unknown) {
    summary_ids_.add(summary.key(), static_cast<Id>(summaries_.size()));
    summaries_.push_back(summary);
  }
  return summary_ids_.find(summary.key());
}

Id Summaries::summary_of_node(NodeId node, Id state) {
  const std::uint64_t key = IdMap::key(static_cast<Id>(node.index()), state);
  if (of_nodes_.find(key) == unknown) {
    const Process& process = encoding_.state(node, state).process;
    of_nodes_.add(key, intern({encoding_.ask([&] { return labels_.of_node(process); }),
                               encoding_.info(node, state).can_move}));
  }
  return of_nodes_.find(key);
}

std::vector<StateSummary> Summaries::of(Set set) {
  std::vector<StateSummary> all;
  if (set == empty_set) return all;
  for (const Arc arc : diagrams_.arcs(eliminate_nodes(set))) all.push_back(summaries_[arc.value]);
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
      all = diagrams_.unite(all, plus(rest, summary_of_node(variable.to, arc.value)));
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
  const auto sum_with = [&](Id other) {
    StateSummary sum = summaries_[other];
    const StateSummary more = summaries_[summary];
    return intern(
        {sum.sums += more.sums, sum.can_move || more.can_move, sum.notice_due || more.notice_due});
  };
  return sums_.get(set, summary, [&] {
    const Level level = diagrams_.level(set);
    return diagrams_.build(level, [&](const auto& add) {
      for (const Arc arc : diagrams_.arcs(set)) {
        level == bottom_ ? add(sum_with(arc.value), terminal)
                         : add(arc.value, plus(arc.child, summary));
      }
    });
  });
}

Id Summaries::receiver_of(NodeId node, Id state, Set below) {
  Receiver receiver{node, {}};
  for (const Id offer : offers_.to(node, below)) {
    if (encoding_.is_due({node, state, offer})) receiver.offers.emplace_back(offer, Sums{});
    const Operation what = encoding_.operation(offer);
    if (what.kind != Operation::Kind::holds) continue;
    const std::uint64_t key = IdMap::key(state, offer);
    if (arrivals_.find(key) == unknown) {
      arrivals_.add(key, intern({encoding_.ask([&] {
                      return labels_.of_arrival(encoding_.state(node, state).process,
                                                encoding_.envelope(what.argument));
                    })}));
    }
    if (const Id id = arrivals_.find(key); id != 0)
      receiver.offers.emplace_back(offer, summaries_[id].sums);
  }
  const auto [entry, is_new] =
      receiver_ids_.try_emplace(std::move(receiver), static_cast<Id>(receivers_.size()));
  if (is_new) receivers_.push_back(&entry->first);
  return entry->second;
}

Id Summaries::summary_of_link(Level level, Id value, const Receiver& receiver) {
  const Link& link = encoding_.link(value);
  if (!link.receiver.up) return 0;
  StateSummary summary{.can_move = !link.envelopes.empty()};
  for (const Id id : link.envelopes) summary.sums += labels_.of_message(encoding_.envelope(id));
  for (const auto& [id, sums] : receiver.offers) {
    const Operation offer = encoding_.operation(id);
    if (offer.level != level) continue;
    if (offer.kind == Operation::Kind::holds) {
      for (const Id held : link.envelopes) summary.sums += held == offer.argument ? sums : Sums{};
    } else if (encoding_.apply(id, value) != unknown) {
      summary.can_move = summary.notice_due = true;
    }
  }
  return intern(summary);
}

Set where(Diagrams& diagrams, const Encoding& encoding, Set set,
          const std::function<bool(NodeId, Id state)>& counted, std::size_t cap,
          const std::function<bool(std::size_t)>& test) {
  Cache known{diagrams.work()};
  const std::function<Set(Set, Id)> filter = [&](Set rest, Id count) {
    if (rest == empty_set) return rest;
    if (rest == terminal || count == cap) return test(count) ? rest : empty_set;
    return known.get(rest, count, [&] {
      const Variable& variable = encoding.variables()[diagrams.level(rest)];
      return diagrams.build(diagrams.level(rest), [&](const auto& add) {
        for (const Arc arc : diagrams.arcs(rest)) {
          const bool counts = variable.is_node && counted(variable.to, arc.value);
          add(arc.value, filter(arc.child, count + (counts ? 1 : 0)));
        }
      });
    });
  };
  return filter(set, 0);
}

}  // namespace ringcheck::symbolic

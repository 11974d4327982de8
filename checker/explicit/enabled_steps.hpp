#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "checker/explicit/batch.hpp"
#include "checker/explicit/node_lookup.hpp"

// Lists the steps that are possible in packed states, from what the tables say each part offers.

namespace ringcheck::explorer {

/// The moves of a state come in an order that does not depend on ids.
/// The tables and the layout must not change while it lives.
template <std::size_t Words>
class EnabledSteps {
 public:
  /// With `skips_ignored`, which requires persistent links, a delivery that is known to do nothing
  /// is only counted.
  EnabledSteps(const TransitionTable& tables, const Layout& layout, Batch& batch,
               bool skips_ignored = false)
      : tables_(tables),
        layout_(layout),
        faulty_(tables.system().has_fault_steps()),
        acts_(!tables.protocol().actions.empty()),
        skips_ignored_(skips_ignored),
        in_flight_(tables.channels().in_flight().data()),
        lookups_(lookups_of(tables, layout)),
        batch_(batch) {}

  /// Adds the first of `count` states, whose keys lie side by side, and more until the batch is
  /// full. Returns how many it added. The keys have to stay until the batch is cleared.
  StateId add(StateId first, const Word* key, StateId count) {
    StateId added = 0;
    do {
      Origin& origin = batch_.origins.emplace_back();
      origin.key = key;
      origin.state = first + added;
      origin.moves_begin = static_cast<std::uint32_t>(batch_.move_count);
      if (skips_ignored_) {
        add_ordinary_moves<true>(key, origin.facts);
      } else {
        add_ordinary_moves<false>(key, origin.facts);
      }
      if (acts_) add_actions();
      if (faulty_) add_faults();
      origin.moves_end = static_cast<std::uint32_t>(batch_.move_count);
      key += layout_.words<Words>();
    } while (++added < count && !batch_.full());
    return added;
  }

 private:
  // Which steps a node has is hard to predict. So the usual ones are always written, and only those
  // that are possible are counted.
  template <bool SkipsIgnored>
  [[gnu::always_inline]] void add_ordinary_moves(const Word* key, StateFacts& facts) {
    const std::size_t origin = batch_.origins.size() - 1;
    const std::size_t usual = 5 * lookups_.size();  // Three of its own, and two deliveries.
    Move* end = room_for(usual);
    std::uint64_t sums = 0;  // There are too few nodes for one to overflow.
    StepKinds kinds = 0;
    for (std::size_t node = 0; const NodeLookup& lookup : lookups_) {
      const Id local_id = lookup.local.get<Words>(key);
      const LocalFacts& local = lookup.facts[local_id];
      const InboxFacts& box = lookup.inbox_facts[lookup.inbox.get<Words>(key)];
      const Id message = box.begin;
      // Only a persistent link holds messages for a node that is down.
      const Id deliveries = local.up ? box.deliverable_end - message : 0;
      __builtin_prefetch(in_flight_ + message);
      sums += local.labels.bytes;
      kinds |= local.kinds | (deliveries > 0 ? bit(StepKind::deliver) : 0);
      const auto offer_own = [&, own = StepKinds{local.kinds}](StepKind kind) {
        *end = {origin, node, kind};
        end += (own & bit(kind)) / bit(kind);
      };
      offer_own(StepKind::request);
      offer_own(StepKind::release);
      offer_own(StepKind::timer);
      if constexpr (SkipsIgnored) {
        if (deliveries > 2) end = room_after(end, deliveries + usual);
        const std::uint64_t ignored = lookup.ignored[local_id];
        const Move* const first = end;
        for (Id at = message; at < message + deliveries; ++at) {
          *end = {origin, node, StepKind::deliver, at};
          end += (ignored & envelope_bit(in_flight_[at].envelope)) == 0 ? 1 : 0;
        }
        facts.ignored += deliveries - static_cast<Id>(end - first);
      } else {
        end[0] = {origin, node, StepKind::deliver, message};
        end[1] = {origin, node, StepKind::deliver, message + 1};
        if (deliveries > 2) [[unlikely]] {
          end = room_after(end, deliveries + usual);
          for (Id at = 2; at < deliveries; ++at)
            end[at] = {origin, node, StepKind::deliver, message + at};
        }
        end += deliveries;
      }
      ++node;
    }
    batch_.move_count = static_cast<std::size_t>(end - batch_.moves.data());
    facts.labels = {sums};
    facts.kinds = kinds;
  }

  /// The end of the batch's moves, with room for `more`.
  Move* room_for(std::size_t more) {
    lengthen(batch_.moves, batch_.move_count + more);
    return batch_.moves.data() + batch_.move_count;
  }

  /// The same, for a caller that has written moves up to `end`.
  Move* room_after(const Move* end, std::size_t more) {
    batch_.move_count = static_cast<std::size_t>(end - batch_.moves.data());
    return room_for(more);
  }

  // The rest is about the newest origin.

  void add_actions() {
    for (std::size_t node = 0; node < lookups_.size(); ++node) {
      const Id local = lookups_[node].local.template get<Words>(key());
      for (const auto [input, kind] : tables_.nodes()[node].actions_in(local))
        offer(node, kind, static_cast<Id>(input));
    }
  }

  [[gnu::noinline]] void add_faults() {
    StepKinds affordable = ~StepKinds{0};
    for_each_kind(budgeted_kinds, [&](StepKind kind) {
      if (spent(kind) >= tables_.system().faults.*rule_of(kind).budget) affordable &= ~bit(kind);
    });
    const bool reports = spent(StepKind::crash) > 0 || (affordable & bit(StepKind::suspect)) != 0;
    for (std::size_t node = 0; node < lookups_.size(); ++node) {
      const LocalFacts& local = lookups_[node].local_in(key());
      for_each_kind(local.kinds & fault_kinds & affordable, [&](StepKind it) { offer(node, it); });
      if (!local.up) continue;
      add_link_faults(node, affordable & ~bit(StepKind::deliver));
      if (reports) add_reports(node, affordable);
    }
  }

  void add_link_faults(std::size_t node, StepKinds wanted) {
    const InboxFacts& box = lookups_[node].inbox_facts[lookups_[node].inbox.get(key())];
    for (Id message = box.begin; message < box.end; ++message) {
      const auto& [from, position, kinds] = tables_.channels().notes(message);
      if (message < box.deliverable_end && position > 0) ++batch_.origins.back().facts.reordered;
      for_each_kind(given_sender(kinds & wanted, life_of(from.node), from.incarnation),
                    [&](StepKind kind) { offer(node, kind, message); });
    }
  }

  void add_reports(std::size_t node, StepKinds wanted) {
    const Id local = lookups_[node].local.get(key());
    for (const NodeId other : NodeSet::first(lookups_.size()).without(NodeId{node})) {
      for_each_report(life_of(other), [&](StepKind kind, Incarnation life) {
        if ((wanted & bit(kind)) == 0) return;
        const auto input = static_cast<Id>(input_id(Peer{other, life}));
        // One whose row is unknown is offered, so that `Successors` misses it.
        const Id row = lookups_[node].rows.find(IdMap::key(local, input));
        if (row == unknown || (tables_.rows()[row].flags & row_flag::impossible) == 0)
          offer(node, kind, input);
      });
    }
  }

  void offer(std::size_t node, StepKind kind, Id detail = no_message) {
    *room_for(1) = {batch_.origins.size() - 1, node, kind, detail};
    ++batch_.move_count;
    batch_.origins.back().facts.kinds |= bit(kind);
  }

  [[nodiscard]] const Word* key() const { return batch_.origins.back().key; }
  [[nodiscard]] NodeLife life_of(NodeId node) const {
    return lookups_[node.index()].local_in(key()).life();
  }
  [[nodiscard]] Id spent(StepKind kind) const {
    return layout_.fields()[budget_field(lookups_.size(), kind)].get(key());
  }

  const TransitionTable& tables_;
  const Layout& layout_;
  const bool faulty_;
  const bool acts_;
  const bool skips_ignored_;
  const InFlight* const in_flight_;
  const std::vector<NodeLookup> lookups_;
  Batch& batch_;
};

}  // namespace ringcheck::explorer

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "checker/explorer/batch.hpp"
#include "checker/explorer/stations.hpp"

namespace ringcheck::explorer {

/// `World::steps` over packed keys. The moves of a state come in an order that does not depend on
/// ids. The tables and the layout must not change while it lives.
template <std::size_t Words>
class Lister {
 public:
  Lister(const Tables& tables, const Layout& layout, Batch& batch)
      : tables_(tables),
        layout_(layout),
        faulty_(tables.system().faulty()),
        slots_(tables.mailroom().slots().data()),
        stations_(stations_of(tables, layout)),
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
      add_ordinary_moves(key, origin.glance);
      if (faulty_) add_faults();
      origin.moves_end = static_cast<std::uint32_t>(batch_.move_count);
      key += layout_.words<Words>();
    } while (++added < count && !batch_.full());
    return added;
  }

 private:
  // Which steps a node has is hard to predict. So the usual ones are always written, and only those
  // that are possible are counted.
  [[gnu::always_inline]] void add_ordinary_moves(const Word* key, Glance& glance) {
    const std::size_t origin = batch_.origins.size() - 1;
    const std::size_t usual = 5 * stations_.size();  // Three of its own, and two deliveries.
    Move* end = room_for(usual);
    HeadCount count;
    bool recovering = false;
    std::uint32_t kinds = 0;
    for (std::size_t node = 0; const Station& station : stations_) {
      const Local& local = station.locals[station.local.get<Words>(key)];
      const Mailbox& box = station.mailboxes[station.inbox.get<Words>(key)];
      const Id slot = box.begin;
      const Id deliveries = box.deliverable_end - slot;
      __builtin_prefetch(slots_ + slot);
      count.bytes += local.count.bytes;
      recovering |= box.recovering;
      kinds |= local.kinds | (deliveries > 0 ? bit(StepKind::deliver) : 0);
      const auto offer_own = [&, own = local.kinds](StepKind kind) {
        *end = {origin, node, kind};
        end += (own & bit(kind)) / bit(kind);
      };
      offer_own(StepKind::request);
      offer_own(StepKind::release);
      offer_own(StepKind::timer);
      end[0] = {origin, node, StepKind::deliver, slot};
      end[1] = {origin, node, StepKind::deliver, slot + 1};
      if (deliveries > 2) [[unlikely]] {
        batch_.move_count = static_cast<std::size_t>(end - batch_.moves.data());
        end = room_for(deliveries + usual);
        for (Id at = 2; at < deliveries; ++at)
          end[at] = {origin, node, StepKind::deliver, slot + at};
      }
      end += deliveries;
      ++node;
    }
    batch_.move_count = static_cast<std::size_t>(end - batch_.moves.data());
    glance.count = count;
    glance.kinds = kinds;
    glance.recovery_in_flight = recovering;
  }

  /// The end of the batch's moves, with room for `more`.
  Move* room_for(std::size_t more) {
    lengthen(batch_.moves, batch_.move_count + more);
    return batch_.moves.data() + batch_.move_count;
  }

  // The rest is about the newest origin.

  [[gnu::noinline]] void add_faults() {
    for (std::size_t node = 0; node < stations_.size(); ++node) {
      const Station& station = stations_[node];
      const Local& local = station.local_in(key());
      if (!local.up) {
        if (local.incarnation == Incarnation::none) {
          offer(node, StepKind::join);
        } else if (may(&Faults::restarts)) {
          offer(node, StepKind::restart);
        }
        continue;
      }
      if (may(&Faults::crashes)) offer(node, StepKind::crash);
      const Mailbox& box = station.mailboxes[station.inbox.get(key())];
      for (Id slot = box.begin; slot < box.end; ++slot) {
        add_link_faults(node, slot, slot < box.deliverable_end);
      }
      if (spent(&Faults::crashes) > 0 || may(&Faults::false_suspicions)) add_notices(node);
    }
  }

  void add_link_faults(std::size_t node, Id slot, bool deliverable) {
    const SlotNotes& notes = tables_.mailroom().notes(slot);
    if (deliverable && notes.position > 0) ++batch_.origins.back().glance.reordered;
    if (notes.last && dead(notes.from)) offer(node, StepKind::lose, slot);
    if (deliverable && may(&Faults::drops)) offer(node, StepKind::drop, slot);
    if (may(&Faults::duplicates)) offer(node, StepKind::duplicate, slot);
  }

  void add_notices(std::size_t node) {
    const bool may_err = may(&Faults::false_suspicions);
    const Id local = stations_[node].local.get(key());
    for (const NodeId other : NodeSet::first(stations_.size()).without(NodeId{node})) {
      const Incarnation latest = stations_[other.index()].local_in(key()).incarnation;
      for (Peer life{other}; life.incarnation <= latest;
           life.incarnation = successor(life.incarnation)) {
        const bool errs = !dead(life);
        if (errs && !may_err) continue;
        const auto input = static_cast<Id>(input_id(life));
        // One whose row is unknown is offered, so that the stepper misses it.
        const Id row = stations_[node].rows.find(Memo::key(local, input));
        if (row != unknown && (tables_.rows()[row].traits & trait::impossible) != 0) continue;
        offer(node, errs ? StepKind::suspect : StepKind::notice, input);
      }
    }
  }

  void offer(std::size_t node, StepKind kind, Id detail = no_slot) {
    *room_for(1) = {batch_.origins.size() - 1, node, kind, detail};
    ++batch_.move_count;
    batch_.origins.back().glance.kinds |= bit(kind);
  }

  [[nodiscard]] const Word* key() const { return batch_.origins.back().key; }
  [[nodiscard]] bool dead(Peer life) const {
    const Local& latest = stations_[life.node.index()].local_in(key());
    return !latest.up || life.incarnation < latest.incarnation;
  }
  [[nodiscard]] Id spent(Budget budget) const {
    return layout_.fields()[budget_field(stations_.size(), budget)].get(key());
  }
  [[nodiscard]] bool may(Budget budget) const {
    return spent(budget) < tables_.system().faults.*budget;
  }

  const Tables& tables_;
  const Layout& layout_;
  const bool faulty_;
  const Slot* const slots_;
  const std::vector<Station> stations_;
  Batch& batch_;
};

}  // namespace ringcheck::explorer

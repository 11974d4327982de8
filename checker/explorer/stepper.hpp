#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/explorer/layout.hpp"
#include "checker/explorer/tables.hpp"

namespace ringcheck::explorer {

/// Which step a move or an edge is, as far as properties care.
class Label {
 public:
  Label() = default;
  Label(StepKind kind, Id row, bool cut)
      : bits_(row << 5 | (cut ? 16U : 0U) | static_cast<Id>(kind)) {}
  [[nodiscard]] StepKind kind() const { return static_cast<StepKind>(bits_ & 15); }
  /// The step is possible, but the protocol's bound keeps it from being taken.
  [[nodiscard]] bool cut() const { return (bits_ & 16) != 0; }
  [[nodiscard]] Id row() const { return bits_ >> 5; }

 private:
  Id bits_ = 0;
};

/// Steps, and the keys of the states that they lead to. The vectors are longer than `size`.
struct Moves {
  std::size_t size = 0;
  std::vector<Word> keys;
  std::vector<Label> labels;
  std::vector<Step> steps;  ///< Filled only by a stepper that names its steps.
};

/// What stepping from one state showed in passing.
struct Glance {
  HeadCount count;
  std::uint32_t kinds = 0;   ///< A bit for each `StepKind` that is possible.
  std::uint32_t traits = 0;  ///< Of all the rows that it ran.
  std::uint32_t reordered = 0;
  bool recovery_in_flight = false;
};

/// `World::steps` and `World::apply` over packed keys. This is the inner loop.
///
/// The moves of a state come in an order that does not depend on ids. The tables and the layout
/// must not change while it lives.
template <std::size_t Words, bool Named = false>
class Stepper {
 public:
  Stepper(const Tables& tables, const Layout& layout, Moves& moves, ByTable<MissList>& misses)
      : system_(tables.system()),
        faulty_(system_.faulty()),
        words_(layout.words()),
        fields_(layout.fields().data()),
        rows_(tables.rows().data()),
        sends_(tables.sends().data()),
        slots_(tables.mailroom().slots().data()),
        moves_(moves),
        misses_(misses) {
    stations_.reserve(tables.sites().size());
    for (const Site& site : tables.sites()) {
      const std::size_t node = stations_.size();
      stations_.push_back({site.locals.data(), tables.mailroom().mailboxes(node).data(),
                           site.rows.view(), tables.mailroom().pushes(node).view(),
                           fields_[local_field(node)], fields_[inbox_field(node)],
                           static_cast<std::uint32_t>(node)});
    }
    reserve(std::max<std::size_t>(moves.labels.size(), 64));
  }

  /// Appends the state's moves and returns true, or appends what the tables lack to the misses.
  [[nodiscard]] bool expand(const Word* state) {
    state_ = state;
    missed_ = false;
    glance_ = {};
    end_ = moves_.size;
    for (const Station& station : stations_) add_ordinary_moves(place_of(station, state));
    if (faulty_) add_faults();
    if (!missed_) moves_.size = end_;
    return !missed_;
  }
  [[nodiscard]] const Glance& glance() const { return glance_; }

 private:
  /// What stepping needs of one node's tables and fields, side by side.
  struct alignas(128) Station {
    const Local* locals;
    const Mailbox* mailboxes;
    Memo::View rows;
    Memo::View pushes;
    Field local;
    Field inbox;
    std::uint32_t node;
  };

  /// One node in the state that is being expanded.
  struct Place {
    const Station& station;
    const Word* state;
    Id local;
    Id inbox;
    const Local& facts;
    const Mailbox& box;

    [[nodiscard]] Step step(StepKind kind) const { return {kind, NodeId{station.node}}; }
    [[nodiscard]] Step step(StepKind kind, const Slot& slot) const {
      return {kind, NodeId{station.node}, Peer{slot.from.node}, slot.position};
    }
  };

  [[nodiscard]] std::size_t words() const { return Words == any_words ? words_ : Words; }
  [[nodiscard]] static Id get(const Word* key, const Field& field) { return field.get<Words>(key); }
  static void change(Word* key, const Field& field, Id old, Id id) {
    field.change<Words>(key, old, id);
  }
  [[nodiscard]] const Local& local_in(const Word* key, std::size_t node) const {
    return stations_[node].locals[get(key, stations_[node].local)];
  }
  [[nodiscard, gnu::always_inline]] static Place place_of(const Station& station,
                                                          const Word* state) {
    const Id local = get(state, station.local);
    const Id inbox = get(state, station.inbox);
    return {station, state, local, inbox, station.locals[local], station.mailboxes[inbox]};
  }

  [[gnu::always_inline]] void add_ordinary_moves(const Place& at) {
    glance_.count.bytes += at.facts.count.bytes;
    glance_.recovery_in_flight |= at.box.recovering;
    if (at.facts.call != no_row) {
      const bool requests = at.facts.call_kind == StepKind::request;
      const InputId input = input_id(requests ? InputKind::request : InputKind::release);
      if (known(at.facts.call, at, input))
        run(at, at.step(at.facts.call_kind), at.facts.call, at.inbox);
    }
    if (at.facts.timer != no_row && known(at.facts.timer, at, input_id(InputKind::timer))) {
      run(at, at.step(StepKind::timer), at.facts.timer, at.inbox);
    }
    for (const Slot& slot : std::span{slots_ + at.box.begin, slots_ + at.box.deliverable_end}) {
      const Id row = row_for(at, input_id(InputKind::message, slot.letter));
      if (can_take(at, slot) && row != unknown) {
        run(at, at.step(StepKind::deliver, slot), row, slot.without);
      }
    }
  }

  void run(const Place& at, const Step& step, Id row) { run(at, step, row, at.inbox); }

  [[gnu::always_inline]] void run(const Place& at, const Step& step, Id id, Id inbox) {
    const Row& row = rows_[id];
    glance_.traits |= row.traits;
    Word* const next = begin_move(at, step, Label{step.kind, id, (row.traits & trait::cut) != 0});
    change(next, at.station.local, at.local, row.after);
    change(next, at.station.inbox, at.inbox, inbox);
    for (Id index = row.sends_begin; index < row.sends_end; ++index) {
      const Send& send = sends_[index];
      if (!faulty_ || reaches(send, local_in(next, send.to)))
        post(next, stations_[send.to], send.letter);
    }
  }

  [[gnu::always_inline]] Word* begin_move(const Place& at, const Step& step, Label label) {
    const std::size_t index = end_++;
    if (index == room_) [[unlikely]] {
      reserve(2 * index);
    }
    glance_.kinds |= 1U << static_cast<unsigned>(step.kind);
    labels_[index] = label;
    if constexpr (Named) moves_.steps[index] = step;
    Word* const next = keys_ + index * words();
    for (std::size_t word = 0; word < words(); ++word) next[word] = at.state[word];
    return next;
  }
  Word* begin_move(const Place& at, const Step& step) {
    return begin_move(at, step, {step.kind, no_row, false});
  }

  [[gnu::always_inline]] void post(Word* next, const Station& to, Id letter) {
    const Id before = get(next, to.inbox);
    const Id after = to.pushes.find(Memo::key(before, letter));
    if (after == unknown) [[unlikely]] {
      return miss(misses_.pushes, to, before, letter);
    }
    change(next, to.inbox, before, after);
  }

  static bool reaches(const Send& send, const Local& to) {
    return to.up && (send.only == Incarnation::none || send.only == to.incarnation);
  }

  [[gnu::noinline]] void add_faults() {
    for (const Station& station : stations_) {
      const Place at = place_of(station, state_);
      if (!at.facts.up) {
        add_start(at);
        continue;
      }
      if (may(&Faults::crashes)) {
        Word* const next = begin_move(at, at.step(StepKind::crash));
        change(next, station.local, at.local, at.facts.crashed);
        change(next, station.inbox, at.inbox, 0);
        spend(&Faults::crashes);
      }
      for (Id slot = at.box.begin; slot < at.box.end; ++slot) add_link_faults(at, slot);
      if (spent(&Faults::crashes) > 0 || may(&Faults::false_suspicions)) add_notices(at);
    }
  }

  void add_start(const Place& at) {
    const bool spare = at.facts.incarnation == Incarnation::none;
    if (!spare && !may(&Faults::restarts)) return;
    const Id row = row_for(at, input_id(InputKind::start));
    if (row == unknown) return;
    run(at, at.step(spare ? StepKind::join : StepKind::restart), row);
    if (!spare) spend(&Faults::restarts);
  }

  void add_link_faults(const Place& at, Id index) {
    const Slot& slot = slots_[index];
    const bool deliverable = index < at.box.deliverable_end;
    if (deliverable && slot.position > 0) ++glance_.reordered;
    if (slot.last && dead(slot.from) && can_take(at, slot)) {
      Word* const next = begin_move(at, at.step(StepKind::lose, slot));
      change(next, at.station.inbox, at.inbox, slot.without);
    }
    if (deliverable && may(&Faults::drops) && can_take(at, slot)) {
      Word* const next = begin_move(at, at.step(StepKind::drop, slot));
      change(next, at.station.inbox, at.inbox, slot.without);
      spend(&Faults::drops);
    }
    if (may(&Faults::duplicates)) {
      post(begin_move(at, at.step(StepKind::duplicate, slot)), at.station, slot.letter);
      spend(&Faults::duplicates);
    }
  }

  void add_notices(const Place& at) {
    const bool may_err = may(&Faults::false_suspicions);
    for (const NodeId other : NodeSet::first(stations_.size()).without(NodeId{at.station.node})) {
      const Incarnation latest = local_in(state_, other.index()).incarnation;
      for (Peer life{other}; life.incarnation <= latest;
           life.incarnation = successor(life.incarnation)) {
        const bool errs = !dead(life);
        if (errs && !may_err) continue;
        const Id row = row_for(at, input_id(life));
        if (row == unknown || (rows_[row].traits & trait::impossible) != 0) continue;
        run(at, {errs ? StepKind::suspect : StepKind::notice, NodeId{at.station.node}, life}, row);
        if (errs) spend(&Faults::false_suspicions);
      }
    }
  }

  [[nodiscard]] bool dead(Peer life) const {
    const Local& latest = local_in(state_, life.node.index());
    return !latest.up || life.incarnation < latest.incarnation;
  }

  using Budget = unsigned Faults::*;
  [[nodiscard]] const Field& field_of(Budget budget) const {
    std::size_t index = 0;
    while (budgets[index] != budget) ++index;
    return fields_[local_field(stations_.size()) + index];
  }
  [[nodiscard]] Id spent(Budget budget) const { return get(state_, field_of(budget)); }
  [[nodiscard]] bool may(Budget budget) const { return spent(budget) < system_.faults.*budget; }
  /// Charges the newest move.
  void spend(Budget budget) {
    Word* const next = keys_ + (end_ - 1) * words();
    change(next, field_of(budget), spent(budget), spent(budget) + 1);
  }

  [[gnu::always_inline]] Id row_for(const Place& at, InputId input) {
    const Id row = at.station.rows.find(Memo::key(at.local, static_cast<Id>(input)));
    known(row, at, input);
    return row;
  }
  [[gnu::always_inline]] bool known(Id row, const Place& at, InputId input) {
    if (row == unknown) miss(misses_.rows, at.station, at.local, static_cast<Id>(input));
    return row != unknown;
  }
  [[gnu::always_inline]] bool can_take(const Place& at, const Slot& slot) {
    if (slot.without != unknown) return true;
    miss(misses_.pops, at.station, at.inbox, static_cast<Id>(&slot - slots_));
    return false;
  }
  [[gnu::noinline]] void miss(MissList& list, const Station& station, Id subject, Id argument) {
    missed_ = true;
    list.add({station.node, subject, argument});
  }

  [[gnu::cold, gnu::noinline]] void reserve(std::size_t count) {
    room_ = count;
    moves_.labels.resize(count);
    moves_.keys.resize(count * words());
    if constexpr (Named) moves_.steps.resize(count);
    labels_ = moves_.labels.data();
    keys_ = moves_.keys.data();
  }

  const System& system_;
  const bool faulty_;
  const std::size_t words_;
  const Field* const fields_;
  const Row* const rows_;
  const Send* const sends_;
  const Slot* const slots_;
  std::vector<Station> stations_;
  Moves& moves_;
  ByTable<MissList>& misses_;

  std::size_t room_ = 0;
  Label* labels_ = nullptr;
  Word* keys_ = nullptr;
  const Word* state_ = nullptr;
  std::size_t end_ = 0;  ///< Of the moves, with those of this state so far.
  Glance glance_;
  bool missed_ = false;
};

}  // namespace ringcheck::explorer

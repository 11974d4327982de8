#include "checker/abstraction/ranked_tables.hpp"

#include <algorithm>
#include <ringcheck/detail/assert.hpp>

#include "checker/explicit/enabled_steps.hpp"
#include "checker/explicit/successors.hpp"

namespace ringcheck::order {

using explorer::IdMap;
using explorer::inbox_field;
using explorer::local_field;
using explorer::unknown;

namespace {

bool holds_inboxes(std::size_t part) { return part == inbox_field(part / 2); }

/// Wide enough for any id, so that it never has to change.
explorer::Layout fixed_layout(const explorer::TransitionTable& tables) {
  explorer::StateVector largest = tables.largest();
  std::fill_n(largest.begin(), local_field(tables.nodes().size()), unknown);
  return {largest, 0};
}

template <class T>
std::optional<T>& memo_at(std::vector<std::optional<T>>& memo, Id id) {
  explorer::lengthen(memo, std::size_t{id} + 1);
  return memo[id];
}

}  // namespace

struct RankedTables::Stepper {
  explorer::EnabledSteps<explorer::any_words> enabled;
  explorer::Successors<explorer::any_words> successors;
};

RankedTables::RankedTables(const World& start, std::vector<Property> properties)
    : fences_(start.fences()),
      properties_(std::move(properties)),
      tables_(start, properties_),
      layout_(fixed_layout(tables_)),
      monitor_(start.protocol(), start.system(), fences_),
      parts_(local_field(start.system().slots()) + 1) {}

RankedTables::~RankedTables() = default;

Key RankedTables::ranked(const World& world, std::optional<Fence> highest) {
  std::vector<CounterValue> all;
  const auto add = [&](const RealItem& it) {
    all.insert(all.end(), it.values.begin(), it.values.end());
  };
  for (const NodeId node : world.nodes()) {
    if (world.process(node).durable() != nullptr) add(real_item(world, node));
    for (const Envelope& envelope : world.inbox(node)) add(real_item(envelope));
  }
  if (highest && highest->count() > 0) all.push_back({Counter::fence, highest->count()});
  all = distinct(std::move(all));

  const auto rank = ranking_in(all);
  const auto id_of = [&](std::size_t part, const RealItem& item) {
    ValueSet values = 0;
    for (const auto [kind, value] : item.values) values |= only(kind, rank(kind, value));
    return with_values(part, item.shape, values);
  };
  explorer::StateVector ids;
  Inbox inbox;
  for (const NodeId node : world.nodes()) {
    ids.push_back(world.process(node).durable() != nullptr
                      ? id_of(local_field(node.index()), real_item(world, node))
                      : tables_.intern(node.index(), world.local(node)));
    inbox.clear();
    for (const Envelope& envelope : world.inbox(node)) {
      inbox.push_back(tables_.channels().envelope(id_of(envelopes(), real_item(envelope))));
    }
    ids.push_back(tables_.intern(node.index(), inbox));
  }
  stepper_.reset();
  if (world.system().faulty()) {
    for (const auto budget : explorer::fault_counters) ids.push_back(world.spent().*budget);
  }
  Key key = layout_.packed(ids);
  key.emplace_back();
  if (highest) {
    set_highest_fence(key, Fence{highest->epoch(), rank(Counter::fence, highest->count())});
  }
  return key;
}

const RankedTables::RealItem& RankedTables::real_item(const World& world, NodeId node) {
  const Process& process = world.process(node);
  RealItem& item = (process.up() ? real_items_ : real_disks_)[process.durable()];
  if (item.owner) return item;
  item.values = distinct(counters_in(process, fences_));
  item.shape = tables_.intern(node.index(), {renamed(process, fences_, ranking_in(item.values)),
                                             world.peer(node).incarnation});
  item.owner = process.up() ? process.node : process.disk;
  return item;
}

const RankedTables::RealItem& RankedTables::real_item(const Envelope& envelope) {
  RealItem& item = real_items_[envelope.message.get()];
  if (item.owner) return item;
  item.values = distinct(counters_in(*envelope.message, fences_));
  item.shape =
      tables_.intern({envelope.from, renamed(*envelope.message, fences_, ranking_in(item.values))});
  item.owner = envelope.message;
  return item;
}

std::optional<Fence> RankedTables::highest_fence(std::span<const Word> key) {
  if (key.back() == 0) return std::nullopt;
  return Fence{static_cast<Epoch>(key.back() >> 32), static_cast<std::uint32_t>(key.back()) - 1};
}

void RankedTables::set_highest_fence(std::span<Word> key, std::optional<Fence> fence) {
  key.back() = fence ? static_cast<Word>(fence->epoch()) << 32 | (fence->count() + 1) : 0;
}

ValueSet RankedTables::values_in(std::span<const Word> key) {
  ValueSet values = key.back() == 0 ? 0 : only(Counter::fence, highest_fence(key).value().count());
  for (std::size_t part = 0; part < envelopes(); ++part) {
    const Id id = id_in(key, part);
    const auto& known = parts_[part].values;
    values |= id < known.size() && known[id] ? *known[id] : values_of(part, id);
  }
  return values;
}

void RankedTables::rename(std::span<Word> key, Renaming renaming) {
  if (renaming.from == renaming.to) return;
  const ValueSet unchanged = lowest(renaming.from ^ renaming.to) - 1;
  for (std::size_t part = 0; part < envelopes(); ++part) {
    const Id id = id_in(key, part);
    const ValueSet values = values_of(part, id);
    if ((values & ~unchanged) == 0) continue;
    layout_.fields()[part].change(key.data(), id, with_values(part, id, renaming(values)));
  }
  if (const std::optional<Fence> fence = highest_fence(key)) {
    set_highest_fence(key, Fence{fence->epoch(), renaming(Counter::fence, fence->count())});
  }
}

ValueSet RankedTables::values_of(std::size_t part, Id id) {
  std::optional<ValueSet>& known = memo_at(parts_[part].values, id);
  if (known) return *known;
  const explorer::ChannelTable& channels = tables_.channels();
  ValueSet values = 0;
  if (holds_inboxes(part)) {
    for (const Envelope& envelope : channels.inbox(part / 2, id)) {
      values |= values_of(envelopes(), channels.find(envelope));
    }
  } else if (part == envelopes()) {
    values = set_of(counters_in(*channels.envelope(id).message, fences_));
  } else {
    values = set_of(counters_in(tables_.nodes()[part / 2].states[id].process, fences_));
  }
  return known.emplace(values);
}

Id RankedTables::shape_of(std::size_t part, Id id) {
  std::optional<Id>& shape = memo_at(parts_[part].shapes, id);
  if (shape) return *shape;
  const ValueSet values = values_of(part, id);
  return shape.emplace(compute_renamed(part, id, {values, ranks_of(values)}));
}

Id RankedTables::with_values(std::size_t part, Id id, ValueSet values) {
  if (values == values_of(part, id)) return id;
  const Id shape = shape_of(part, id);
  if (set_ids_.find(values) == unknown) set_ids_.add(values, set_count_++);
  const std::uint64_t key = IdMap::key(shape, set_ids_.find(values));
  Id result = parts_[part].renamed.find(key);
  if (result == unknown) {
    result = compute_renamed(part, shape, {ranks_of(values), values});
    parts_[part].renamed.add(key, result);
    memo_at(parts_[part].values, result) = values;
    memo_at(parts_[part].shapes, result) = shape;
  }
  return result;
}

Id RankedTables::compute_renamed(std::size_t part, Id id, Renaming renaming) {
  if (renaming.from == renaming.to) return id;
  ++entries_;
  stepper_.reset();
  const explorer::ChannelTable& channels = tables_.channels();
  const std::size_t node = part / 2;
  if (part == envelopes()) {
    const Envelope& envelope = channels.envelope(id);
    return tables_.intern({envelope.from, renamed(*envelope.message, fences_, renaming)});
  }
  if (holds_inboxes(part)) {
    Inbox inbox = channels.inbox(node, id);
    for (Envelope& envelope : inbox) {
      const Id old = channels.find(envelope);
      envelope =
          channels.envelope(with_values(envelopes(), old, renaming(values_of(envelopes(), old))));
    }
    return tables_.intern(node, inbox);
  }
  const LocalState& state = tables_.nodes()[node].states[id];
  return tables_.intern(node, {renamed(state.process, fences_, renaming), state.incarnation});
}

const explorer::Batch& RankedTables::step(std::span<const Word> key, std::optional<Step> wanted) {
  for (;; learn()) {
    if (!stepper_) {
      stepper_ = std::make_unique<Stepper>(
          Stepper{{tables_, layout_, batch_}, {tables_, layout_, batch_, misses_}});
    }
    batch_.clear();
    stepper_->enabled.add(explorer::no_state, key.data(), 1);
    if (wanted) {
      const auto moves = std::span{batch_.moves}.first(batch_.move_count);
      const auto move = std::ranges::find(
          moves, *wanted, [&](explorer::Move it) { return it.step(tables_.channels()); });
      RINGCHECK_ASSERT(move != moves.end());
      moves.front() = *move;
      batch_.move_count = 1;
    }
    stepper_->successors.step_all();
    if (!batch_.origins.front().missed) return batch_;
  }
}

void RankedTables::learn() {
  stepper_.reset();
  const explorer::ByTable<std::vector<explorer::Miss>> missed{
      std::exchange(misses_.rows.pending(), {}), std::exchange(misses_.pushes.pending(), {}),
      std::exchange(misses_.pops.pending(), {})};
  if (const auto cause = tables_.learn(missed, one_thread_, {})) throw Stopped{*cause};
  if (tables_.chooses()) throw NoProof{"the order abstraction does not cover choose()"};
  entries_ += missed.rows.size() + missed.pushes.size() + missed.pops.size();
  ticks_.resize(tables_.rows().size());
  notes_.insert(notes_.end(), tables_.notes().begin() + std::ssize(notes_), tables_.notes().end());
  for (const explorer::Miss& miss : missed.rows) monitor_row(miss);
}

void RankedTables::monitor_row(const explorer::Miss& miss) {
  const explorer::NodeTable& table = tables_.nodes()[miss.node];
  const Id row = table.rows.find(IdMap::key(miss.subject, miss.argument));
  const std::uint32_t flags = tables_.rows()[row].flags;
  Input input = tables_.input_of(explorer::InputId{miss.argument});
  if (input.message) {
    const Id envelope = tables_.channels().find({input.peer, input.message});
    input.message = marked_envelope(envelope).message;
    notes_[row].input = explorer::input_id(InputKind::message, shape_of(envelopes(), envelope));
  }
  Process before = marked_process(miss.node, miss.subject);
  if (input.kind == InputKind::start) {
    const Peer life{NodeId{miss.node}, successor(table.states[miss.subject].incarnation)};
    before = before.disk ? before.restarted(tables_.protocol(), tables_.system().setup(life))
                         : monitor_.make(life);
  }
  if (input.kind == InputKind::peer_down) {
    monitor_.run_hooks([&] { std::ignore = before.knows_down(input.peer); });
  }
  if ((flags & explorer::row_flag::impossible) != 0) return;

  const Outcome outcome = monitor_.run_handler(before, input);
  ticks_[row] = monitor_.take_ticks();
  has_ticked_ |= ticks_[row] != 0;
  for (std::size_t index = 0; index < properties_.size(); ++index) {
    // The text of a violation shows the values, which is no fault of the protocol's.
    const auto check = properties_[index].effect_violation;
    if (check == nullptr || (flags & explorer::violation_flag(properties_, index)) != 0) continue;
    monitor_.run_hooks([&] { check(outcome.reaction, outcome.after); });
  }
}

const explorer::LocalFacts& RankedTables::facts(std::span<const Word> key, std::size_t node) const {
  return tables_.nodes()[node].facts[id_in(key, local_field(node))];
}

const Process& RankedTables::marked_process(std::span<const Word> key, std::size_t node) {
  return marked_process(node, id_in(key, local_field(node)));
}

const Process& RankedTables::marked_process(std::size_t node, Id local) {
  const std::uint64_t key = IdMap::key(static_cast<Id>(node), local);
  if (const auto known = marked_processes_.find(key); known != marked_processes_.end()) {
    return known->second;
  }
  return marked_processes_[key] = monitor_.marked(tables_.nodes()[node].states[local].process);
}

const Inbox& RankedTables::marked_inbox(std::span<const Word> key, std::size_t node) {
  const Id id = id_in(key, inbox_field(node));
  const auto [marked, is_new] = marked_inboxes_.try_emplace(IdMap::key(static_cast<Id>(node), id));
  if (is_new) {
    for (const Envelope& envelope : tables_.channels().inbox(node, id)) {
      marked->second.push_back(marked_envelope(tables_.channels().find(envelope)));
    }
  }
  return marked->second;
}

const Envelope& RankedTables::marked_envelope(Id envelope) {
  Envelope& marked = marked_envelopes_[envelope];
  const Envelope& plain = tables_.channels().envelope(envelope);
  if (!marked.message) marked = {plain.from, monitor_.marked(*plain.message)};
  return marked;
}

}  // namespace ringcheck::order

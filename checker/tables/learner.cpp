#include "checker/tables/learner.hpp"

#include "checker/tables/determinism.hpp"

#include <atomic>

namespace ringcheck::explorer {
namespace {

/// A move's label has 26 bits for its row, and an input 29 for its envelope.
constexpr std::size_t most_rows = std::size_t{1} << 26;

constexpr std::size_t rows_between_polls = 64;
constexpr std::uint64_t inbox_entries_between_polls = 1 << 16;

}  // namespace

// Each table has to be filled in the order of the misses, so by one thread. But the nodes' tables
// and the links' are filled side by side, and the handlers run on all threads.
std::optional<Cutoff::Cause> TransitionTable::learn(const ByTable<std::vector<Miss>>& misses,
                                                    ThreadPool& pool, const Cutoff& cutoff) {
  Table<PendingRow> pending_rows;
  std::optional<Cutoff::Cause> links_stopped_by;
  pool.both([&] { pending_rows = reserve_rows(misses.rows); },
            [&] { links_stopped_by = learn_links(misses, cutoff); });
  if (links_stopped_by) return links_stopped_by;
  for (const Miss& miss : misses.histories)
    checksum_ = mixed(checksum_, learn_history(miss.subject, miss.argument));

  // Only a run of a handler shows which choices it makes, so its outcomes are learnt one by one.
  while (!pending_rows.empty()) {
    auto row = static_cast<Id>(rows_.size());
    if (const auto cause = learn_rows(pending_rows, pool, cutoff)) return cause;
    Table<PendingRow> further;
    for (const PendingRow& pending : pending_rows) {
      if (pending.next_choices) {
        notes_[row].next = static_cast<Id>(rows_.size() + further.size());
        further.push_back({pending.local,
                           {.node = pending.notes.node,
                            .input = pending.notes.input,
                            .choices = *pending.next_choices}});
        further.back().first_outcome = std::min(pending.first_outcome, row);
        outcomes_.add(
            IdMap::key(further.back().first_outcome, static_cast<Id>(*pending.next_choices)),
            notes_[row].next);
        chooses_ = true;
      }
      ++row;
    }
    pending_rows = std::move(further);
    if (const auto cause = pending_rows.empty() ? std::nullopt : cutoff.reached()) return cause;
  }
  return std::nullopt;
}

std::optional<Cutoff::Cause> TransitionTable::learn_rows(std::span<PendingRow> pending_rows,
                                                         ThreadPool& pool, const Cutoff& cutoff) {
  if (rows_.size() + pending_rows.size() > most_rows) return Cutoff::Cause::memory;
  scratches_.resize(pool.size());
  std::atomic<std::optional<Cutoff::Cause>> stop;
  pool.for_each(pending_rows.size(), [&](unsigned thread, std::size_t at) {
    if ((at + 1) % rows_between_polls == 0) {
      if (const auto cause = cutoff.reached()) stop = cause;
    }
    if (stop.load(std::memory_order_relaxed)) return;
    // Each thread clears its own. If another freed it, the allocator would give that thread memory
    // in the same cache lines as this one's.
    Scratch& scratch = scratches_[thread];
    if (std::exchange(scratch.first_row, rows_.size()) != rows_.size()) {
      scratch.by_node.clear();
      scratch.sends.clear();
    }
    evaluate(pending_rows[at], scratch);
  });

  if (const auto cause = stop.load()) return cause;
  const auto first_send = static_cast<Id>(sends_.size());
  std::uint64_t of_rows = 0;
  std::uint64_t of_effects = 0;
  pool.both([&] { of_rows = record_rows(pending_rows, first_send); },
            [&] { of_effects = record_effects(pending_rows); });
  checksum_ = mixed(mixed(checksum_, of_rows), of_effects);
  return std::nullopt;
}

std::optional<Cutoff::Cause> TransitionTable::learn_links(const ByTable<std::vector<Miss>>& misses,
                                                          const Cutoff& cutoff) {
  std::optional<Cutoff::Cause> stop;
  std::uint64_t size_at_poll = channels_.size();
  const auto go_on = [&] {
    if (channels_.size() > size_at_poll + inbox_entries_between_polls) {
      size_at_poll = channels_.size();
      stop = cutoff.reached();
    }
    return !stop;
  };
  for (const auto [node, inbox, envelope] : misses.pushes) {
    if (go_on()) channels_.learn_push(node, inbox, envelope);
  }
  for (const Miss& miss : misses.pops) {
    if (go_on()) channels_.learn_pop(miss.node, miss.argument);
  }
  return stop;
}

Table<TransitionTable::PendingRow> TransitionTable::reserve_rows(std::span<const Miss> misses) {
  Table<PendingRow> pending_rows;
  pending_rows.reserve(misses.size());
  constexpr std::size_t ahead = 12;
  for (std::size_t at = 0; at < misses.size(); ++at) {
    const Miss& soon = misses[std::min(at + ahead, misses.size() - 1)];
    nodes_[soon.node].rows.view().fetch(IdMap::key(soon.subject, soon.argument));
    const Miss& miss = misses[at];
    IdMap& known = nodes_[miss.node].rows;
    const std::uint64_t key = IdMap::key(miss.subject, miss.argument);
    if (known.find(key) != unknown) continue;
    known.add(key, static_cast<Id>(rows_.size() + pending_rows.size()));
    pending_rows.push_back({miss.subject, {NodeId{miss.node}, InputId{miss.argument}}});
  }
  return pending_rows;
}

// The copy does not own its node, so that threads do not contend for a reference count.
std::optional<LocalState> TransitionTable::ready_for(std::size_t node, Id local,
                                                     const Input& input) const {
  const LocalState& state = nodes_[node].states[local];
  if (input.kind == InputKind::start) return state.restarted(protocol_, system_, NodeId{node});
  bool news = input.kind != InputKind::peer_down;
  if (!news) in_every_order([&] { news |= !state.process.knows_down(input.peer); });
  if (!news) return std::nullopt;
  const Process& it = state.process;
  const detail::NodePtr borrowed{detail::NodePtr{}, it.node.get()};
  return LocalState{{it.id, borrowed, it.phase, it.requests, nullptr, it.protocol},
                    state.incarnation};
}

std::vector<Row> TransitionTable::rows_for(std::size_t node, Id local, InputId input) {
  const std::uint64_t key = IdMap::key(local, static_cast<Id>(input));
  Id index = nodes_[node].rows.find(key);
  if (index == unknown) {
    index = static_cast<Id>(rows_.size());
    add_rows({NodeId{node}, input}, local);
    nodes_[node].rows.add(key, index);
  }
  std::vector<Row> rows{rows_[index]};
  while ((index = notes_[index].next) != no_row) rows.push_back(rows_[index]);
  return rows;
}

void TransitionTable::add_rows(RowNotes notes, Id local) {
  const std::size_t node = notes.node.index();
  const Input input = input_of(notes.input);
  const std::optional<LocalState> before = ready_for(node, local, input);
  if (!before) {
    rows_.push_back({.after = local, .flags = row_flag::impossible});
    return notes_.push_back(notes);
  }
  const auto first = std::ssize(rows_);
  for (const Outcome& outcome : outcomes_of(before->process, input)) {
    ++handler_runs_;
    const Id after = intern(node, {outcome.after, before->incarnation});
    const auto sends_begin = static_cast<Id>(sends_.size());
    for (const Outgoing& send : outcome.reaction.sends) {
      if (!may_arrive(send)) continue;
      sends_.push_back(
          send_of(intern(envelope_of({notes.node, before->incarnation}, send, system_)), send));
    }
    const Row row{after, sends_begin, static_cast<Id>(sends_.size()), flags_of(outcome)};
    if (std::any_of(rows_.begin() + first, rows_.end(), [&](const Row& it) {
          return it.after == after && it.flags == row.flags &&
                 std::ranges::equal(sends_of(it), sends_of(row));
        })) {
      sends_.resize(sends_begin);
      continue;
    }
    notes.messages = static_cast<std::uint32_t>(outcome.reaction.sends.size());
    notes.fence = outcome.reaction.fence.value_or(Fence{});
    rows_.push_back(row);
    notes.next = static_cast<Id>(rows_.size());
    notes_.push_back(notes);
  }
  notes_.back().next = no_row;
}

std::vector<Outcome> TransitionTable::outcomes_of(const Process& before, const Input& input) {
  if (timestamps_ == Timestamps::real) return {react_twice(before, input, system_, fences_)};
  std::vector<Outcome> outcomes;
  std::optional<UserCall::MadeUpInputs> made_up;
  if (approximate_) made_up.emplace();
  OrderingEnumerator{}.try_every_order([&](detail::CounterAbstraction& abstraction) {
    outcomes.push_back(react(before, input, system_, abstraction));
  });
  // `react` shows the hooks a hidden timestamp as 0, which may be why one throws.
  for (const Outcome& outcome : outcomes) {
    if (outcome.breach.in_hook) throw NoProof{outcome.breach.text};
  }
  approximate_ |= outcomes.size() > 1;
  if (!approximate_) std::ignore = react_twice(before, input, system_, Fences::counted);
  return outcomes;
}

// Runs on all threads at once, so it does as much as can be done without changing the tables.
void TransitionTable::evaluate(PendingRow& pending, Scratch& scratch) const {
  pending.scratch = &scratch;
  const NodeId node = pending.notes.node;
  const NodeTable& table = nodes_[node.index()];
  Input input = input_of(pending.notes.input);
  input.choices = pending.notes.choices;
  const std::optional<LocalState> before = ready_for(node.index(), pending.local, input);
  if (!before) {
    pending.row = {.after = pending.local, .flags = row_flag::impossible};
    return;
  }

  Outcome outcome = react_twice(before->process, input, system_, fences_);
  pending.row.flags = flags_of(outcome);
  pending.next_choices = detail::next_after(outcome.reaction.choices);
  if (has_history()) pending.events = std::move(outcome.reaction.events);
  pending.notes.messages = static_cast<std::uint32_t>(outcome.reaction.sends.size());
  pending.notes.fence = outcome.reaction.fence.value_or(Fence{});

  LocalState after{std::move(outcome.after), before->incarnation};
  pending.hash = hash_of(after);
  pending.row.after = table.states.find(pending.hash, after);
  if (pending.row.after == unknown) {
    Scratch::NewStates& fresh = scratch.by_node[node.index()];
    pending.new_state = fresh.states.find(pending.hash, after);
    if (pending.new_state == unknown) {
      fresh.details.push_back({facts_of(after)});
      pending.new_state = fresh.states.add(pending.hash, std::move(after));
    }
  }

  pending.row.sends_begin = static_cast<Id>(scratch.sends.size());
  for (const Outgoing& send : outcome.reaction.sends) {
    if (!may_arrive(send)) continue;
    Envelope envelope = envelope_of({node, before->incarnation}, send, system_);
    const Id id = channels_.find(envelope);
    scratch.sends.push_back({send_of(id, send)});
    if (id == unknown) scratch.sends.back().envelope = std::move(envelope);
  }
  pending.row.sends_end = static_cast<Id>(scratch.sends.size());
}

std::uint64_t TransitionTable::record_rows(std::span<const PendingRow> pending_rows,
                                           Id first_send) {
  std::uint64_t checksum = 0;
  for (const PendingRow& pending : pending_rows) {
    const std::size_t node = pending.notes.node.index();
    const Id sends = pending.row.sends_end - pending.row.sends_begin;
    Row row{pending.row.after, first_send, first_send + sends, pending.row.flags};
    first_send = row.sends_end;
    if (row.after == unknown) {
      Scratch::NewStates& fresh = pending.scratch->by_node[node];
      auto& [facts, id] = fresh.details[pending.new_state];
      if (id == unknown)
        id = intern(node, pending.hash, fresh.states.take(pending.new_state), facts);
      row.after = id;
    }
    const InputId input = pending.notes.input;
    if (kind_of(input) == InputKind::message && row.after == pending.local && sends == 0 &&
        row.flags == 0) {
      nodes_[node].ignored[pending.local] |= envelope_bit(envelope_in(input));
    }
    checksum = mixed(mixed(checksum, sends), mixed(pending.hash, IdMap::key(row.after, row.flags)));
    rows_.push_back(row);
  }
  return checksum;
}

std::uint64_t TransitionTable::record_effects(std::span<const PendingRow> pending_rows) {
  std::uint64_t checksum = 0;
  for (const PendingRow& pending : pending_rows) {
    if (!pending.events.empty())
      histories_.add_events(static_cast<Id>(notes_.size()), pending.events);
    notes_.push_back(pending.notes);
    for (Id at = pending.row.sends_begin; at < pending.row.sends_end; ++at) {
      const Scratch::PendingSend& draft = pending.scratch->sends[at];
      Send& send = sends_.emplace_back(draft.send);
      if (send.envelope == unknown) send.envelope = channels_.intern(draft.envelope);
      checksum = mixed(checksum, IdMap::key(send.envelope, send.to));
    }
  }
  return checksum;
}

}  // namespace ringcheck::explorer

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/explicit/batch.hpp"
#include "checker/explicit/node_lookup.hpp"
#include "checker/explicit/state_view.hpp"
#include "checker/tables/misses.hpp"

// Computes the states that a batch of steps lead to, from the tables and the rules of steps.

namespace ringcheck::explorer {

/// The tables and the layout must not change while it lives.
///
/// A step is a chain of look-ups, each of which needs the one before. So each is a loop of its own
/// over the whole batch, which fetches what the next loop needs and has few branches to mispredict.
template <std::size_t Words>
class Successors {
 public:
  Successors(const TransitionTable& tables, const Layout& layout, Batch& batch,
             ByTable<MissList>& misses)
      : tables_(tables),
        layout_(layout),
        faulty_(tables.system().has_fault_steps()),
        rows_(tables.rows().data()),
        sends_(tables.sends().data()),
        in_flight_(tables.channels().in_flight().data()),
        lookups_(lookups_of(tables, layout)),
        batch_(batch),
        misses_(misses) {}

  /// Fills in the labels, the keys and the rest of the facts. What the tables lack is added to
  /// the misses, and marks its origin.
  void step_all() {
    if (tables_.chooses()) add_outcomes();
    lengthen(batch_.labels, batch_.move_count);
    lengthen(batch_.keys, batch_.move_count * words());
    lengthen(calls_, batch_.move_count);
    stale_inboxes_.clear();
    take_inputs();
    find_rows();
    push_all(run_rows());
    if ((batch_.flags & row_flag::emits) != 0) observe_events();
    if (tables_.protocol().state_bound) cut_beyond_state_bound(tables_, layout_, batch_);
  }

 private:
  /// The handler run of one move.
  struct HandlerCall {
    Id local;
    Id input;  ///< `unknown` if the move runs no handler.
    Id row;
  };
  struct PendingPush {
    Id move;
    Id send;
  };
  struct LinkMiss {
    std::size_t node;
    Id inbox;
    Id argument;
  };

  [[nodiscard]] std::size_t words() const { return layout_.words<Words>(); }
  [[nodiscard]] std::span<const Move> moves() const {
    return {batch_.moves.data(), batch_.move_count};
  }
  [[nodiscard]] Word* key_after(std::size_t move) { return &batch_.keys[move * words()]; }

  /// `unknown` if the move runs no handler.
  [[nodiscard]] Id input_of(Move move) const {
    if (!rule_of(move.kind()).input) return unknown;
    if (is_report(move.kind()) || is_action(move.kind())) return move.detail();
    return static_cast<Id>(
        input_id(*rule_of(move.kind()).input, in_flight_[move.detail()].envelope));
  }

  /// Repeats each move once for each further outcome of its handler.
  [[gnu::noinline]] void add_outcomes() {
    const std::vector<Move> listed{moves().begin(), moves().end()};
    batch_.moves.clear();
    further_rows_.clear();
    for (Origin& origin : batch_.origins) {
      const auto own =
          std::span{listed}.subspan(origin.moves_begin, origin.moves_end - origin.moves_begin);
      origin.moves_begin = static_cast<std::uint32_t>(batch_.moves.size());
      for (const Move move : own) {
        batch_.moves.push_back(move);
        const NodeLookup& lookup = lookups_[move.node()];
        const Id input = input_of(move);
        Id row = input == unknown
                     ? unknown
                     : lookup.rows.find(IdMap::key(lookup.local.get(origin.key), input));
        while (row != unknown && (row = tables_.notes()[row].next) != no_row) {
          further_rows_.emplace_back(batch_.moves.size(), row);
          batch_.moves.push_back(move);
        }
      }
      origin.moves_end = static_cast<std::uint32_t>(batch_.moves.size());
    }
    batch_.move_count = batch_.moves.size();
  }

  [[gnu::noinline]] void observe_events() {
    const Field& field = layout_.fields().back();
    for (std::size_t at = 0; at < batch_.move_count; ++at) {
      const Id row = calls_[at].row;
      if ((rows_[row].flags & row_flag::emits) == 0) continue;
      const Id before = field.get(key_after(at));
      if (const Id after = tables_.histories().after(before, row); after != unknown) {
        field.change(key_after(at), before, after);
      } else {
        miss(misses_.histories, batch_.moves[at], 0, before, row);
      }
    }
  }

  void take_inputs() {
    // The usual steps come first among the kinds. They take their message, if they have one.
    static constexpr auto inputs = [] {
      std::array<InputKind, index_of(StepKind::deliver) + 1> usual{};
      for (std::size_t kind = 0; kind < usual.size(); ++kind)
        usual[kind] = step_rules[kind].input.value();
      return usual;
    }();
    for (std::size_t at = 0; const Move move : moves()) {
      const NodeLookup& lookup = lookups_[move.node()];
      const Word* const before = batch_.origins[move.origin()].key;
      const Id local = lookup.local.get<Words>(before);
      Word* const next = key_after(at);
      for (std::size_t word = 0; word < words(); ++word) next[word] = before[word];
      Id input = 0;
      if (const auto kind = static_cast<std::size_t>(move.kind()); kind < inputs.size()) {
        input = static_cast<Id>(input_id(inputs[kind], in_flight_[move.detail()].envelope));
        pop(move, next);
      } else if (is_action(move.kind())) {
        input = move.detail();
      } else {
        input = apply_fault(move, next);
      }
      lookup.rows.fetch(IdMap::key(local, input));
      calls_[at].local = local;
      calls_[at++].input = input;
    }
  }

  /// For a step that only a faulty system has. Does all but run the handler, and returns its input
  /// if there is one.
  [[gnu::noinline]] Id apply_fault(Move move, Word* next) {
    const NodeLookup& lookup = lookups_[move.node()];
    const StepRule& rule = rule_of(move.kind());
    if (rule.budget != nullptr) {
      const Field& field = layout_.fields()[budget_field(lookups_.size(), move.kind())];
      field.change(next, field.get(next), field.get(next) + 1);
    }
    if (rule.life == StepRule::Life::ends) {
      const Id local = lookup.local.get(next);
      lookup.local.change(next, local, tables_.nodes()[move.node()].crashed[local]);
      lookup.inbox.change(next, lookup.inbox.get(next),
                          tables_.channels().after_crash(move.node(), lookup.inbox.get(next)));
    }
    if (rule.takes) pop(move, next);
    if (rule.copies) send_to(move, next, move.node(), in_flight_[move.detail()].envelope);
    return input_of(move);
  }

  void find_rows() {
    for (HandlerCall* run = calls_.data(); const Move move : moves()) {
      Id row = no_row;
      if (run->input != unknown)
        row = lookups_[move.node()].rows.find(IdMap::key(run->local, run->input));
      if (row == unknown) [[unlikely]] {
        miss(misses_.rows, move, move.node(), run->local, run->input);
        row = no_row;
      }
      __builtin_prefetch(rows_ + row);
      run++->row = row;
    }
    for (const auto& [move, row] : further_rows_) calls_[move].row = row;
  }

  /// Returns the number of pushes.
  std::size_t run_rows() {
    const std::span<const Move> all = moves();
    const HandlerCall* const runs = calls_.data();
    Label* const labels = batch_.labels.data();
    lengthen(pushes_, 2 * all.size());
    std::size_t count = 0;
    std::uint32_t flags = 0;
    for (Id at = 0; at < all.size(); ++at) {
      const Move move = all[at];
      const HandlerCall& run = runs[at];
      const Row& row = rows_[run.row];
      flags |= row.flags;
      if ((row.flags & row_flag::violations) != 0) [[unlikely]] {
        batch_.origins[move.origin()].facts.violations |= row.flags & row_flag::violations;
      }
      labels[at] = {move.kind(), run.row, (row.flags & row_flag::cut) != 0};
      if (run.row == no_row) continue;
      lookups_[move.node()].local.template change<Words>(key_after(at), run.local, row.after);

      // As in `EnabledSteps`, the first two are written whether or not they count.
      const Id send = row.sends_begin;
      const Id sends = row.sends_end - send;
      __builtin_prefetch(sends_ + send);
      pushes_[count] = {at, send};
      pushes_[count + 1] = {at, send + 1};
      if (sends > 2) [[unlikely]] {
        lengthen(pushes_, count + sends + 2 * all.size());
        for (Id nth = 2; nth < sends; ++nth) pushes_[count + nth] = {at, send + nth};
      }
      count += sends;
    }
    batch_.flags = flags;
    return count;
  }

  void push_all(std::size_t count) {
    const std::span pushes{pushes_.data(), count};
    for (const PendingPush push : pushes) {
      const Send& send = sends_[push.send];
      const NodeLookup& to = lookups_[send.to];
      to.pushes.fetch(IdMap::key(to.inbox.get<Words>(key_after(push.move)), send.envelope));
    }
    for (const PendingPush push : pushes) {
      const Send& send = sends_[push.send];
      Word* const next = key_after(push.move);
      if (!faulty_ || lookups_[send.to].local_in(next).life().receives(
                          send.life(), tables_.system().persistent)) {
        send_to(batch_.moves[push.move], next, send.to, send.envelope);
      }
    }
  }

  [[gnu::always_inline]] void pop(Move move, Word* next) {
    const InFlight& message = in_flight_[move.detail()];
    if (message.without == unknown) [[unlikely]] {
      return miss_on_link(misses_.pops, move, next, {move.node(), message.inbox, move.detail()});
    }
    lookups_[move.node()].inbox.template change<Words>(next, message.inbox, message.without);
  }

  [[gnu::always_inline]] void send_to(Move move, Word* next, std::size_t node, Id envelope) {
    const NodeLookup& to = lookups_[node];
    const Id before = to.inbox.get<Words>(next);
    const Id after = to.pushes.find(IdMap::key(before, envelope));
    if (after == unknown) [[unlikely]] {
      return miss_on_link(misses_.pushes, move, next, {node, before, envelope});
    }
    to.inbox.change<Words>(next, before, after);
  }

  [[gnu::noinline]] void miss(MissList& list, Move move, std::size_t node, Id subject,
                              Id argument) {
    batch_.origins[move.origin()].missed = true;
    list.add({static_cast<std::uint32_t>(node), subject, argument});
  }

  /// After one miss the move's key has the wrong inbox, so what it would miss next is of no use.
  /// Learning that would also make the size of the tables depend on the threads.
  [[gnu::noinline]] void miss_on_link(MissList& list, Move move, const Word* next, LinkMiss what) {
    stale_inboxes_.resize(batch_.move_count);
    NodeBits& stale = stale_inboxes_[static_cast<std::size_t>(next - batch_.keys.data()) / words()];
    if ((stale >> what.node & 1) == 0) miss(list, move, what.node, what.inbox, what.argument);
    stale |= NodeBits{1} << what.node;
  }

  const TransitionTable& tables_;
  const Layout& layout_;
  const bool faulty_;
  const Row* const rows_;
  const Send* const sends_;
  const InFlight* const in_flight_;
  const std::vector<NodeLookup> lookups_;
  Batch& batch_;
  ByTable<MissList>& misses_;
  std::vector<HandlerCall> calls_;  ///< By move.
  std::vector<PendingPush> pushes_;
  std::vector<std::pair<std::size_t, Id>>
      further_rows_;                     ///< Of the moves that `add_outcomes` made.
  std::vector<NodeBits> stale_inboxes_;  ///< By move, once any has missed a link.
};

}  // namespace ringcheck::explorer

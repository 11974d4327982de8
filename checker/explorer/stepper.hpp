#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "checker/explorer/batch.hpp"
#include "checker/explorer/misses.hpp"
#include "checker/explorer/stations.hpp"

namespace ringcheck::explorer {

/// `World::apply` over packed keys. The tables and the layout must not change while it lives.
///
/// A step is a chain of look-ups, each of which needs the one before. So each is a loop of its own
/// over the whole batch, which fetches what the next loop needs and has few branches to mispredict.
template <std::size_t Words>
class Stepper {
 public:
  Stepper(const Tables& tables, const Layout& layout, Batch& batch, ByTable<MissList>& misses)
      : layout_(layout),
        faulty_(tables.system().faulty()),
        rows_(tables.rows().data()),
        sends_(tables.sends().data()),
        slots_(tables.mailroom().slots().data()),
        stations_(stations_of(tables, layout)),
        batch_(batch),
        misses_(misses) {}

  /// Fills in the labels, the keys and the rest of the glances. What the tables lack is added to
  /// the misses, and marks its origin.
  void step_all() {
    lengthen(batch_.labels, batch_.move_count);
    lengthen(batch_.keys, batch_.move_count * words());
    lengthen(runs_, batch_.move_count);
    take_inputs();
    find_rows();
    post_all(run_rows());
  }

 private:
  /// The handler run of one move.
  struct Run {
    Id local;
    Id input;  ///< `unknown` if the move runs no handler.
    Id row;
  };
  struct Posting {
    Id move;
    Id send;
  };

  [[nodiscard]] std::size_t words() const { return layout_.words<Words>(); }
  [[nodiscard]] std::span<const Move> moves() const {
    return {batch_.moves.data(), batch_.move_count};
  }
  [[nodiscard]] Word* key_after(std::size_t move) { return &batch_.keys[move * words()]; }

  void take_inputs() {
    static constexpr std::array inputs{InputKind::request, InputKind::release, InputKind::timer,
                                       InputKind::message};
    static_assert(StepKind{0} == StepKind::request && StepKind{1} == StepKind::release &&
                  StepKind{2} == StepKind::timer && StepKind{3} == StepKind::deliver);
    for (std::size_t at = 0; const Move move : moves()) {
      const Station& station = stations_[move.node()];
      const Word* const before = batch_.origins[move.origin()].key;
      const Id local = station.local.get<Words>(before);
      Word* const next = key_after(at);
      for (std::size_t word = 0; word < words(); ++word) next[word] = before[word];
      Id input = 0;
      if (const auto kind = static_cast<std::size_t>(move.kind()); kind < inputs.size()) {
        input = static_cast<Id>(input_id(inputs[kind], slots_[move.detail()].envelope));
        take_letter(move, next);
      } else {
        input = apply_fault(move, next);
      }
      station.rows.fetch(Memo::key(local, input));
      runs_[at].local = local;
      runs_[at++].input = input;
    }
  }

  /// For a step that only a faulty system has. Does all but run the handler, and returns its input
  /// if there is one.
  [[gnu::noinline]] Id apply_fault(Move move, Word* next) {
    const Station& station = stations_[move.node()];
    const auto spend = [&](Budget budget) {
      const Field& field = layout_.fields()[budget_field(stations_.size(), budget)];
      field.change(next, field.get(next), field.get(next) + 1);
    };
    switch (move.kind()) {
      case StepKind::crash:
        station.local.change(next, station.local.get(next), station.local_in(next).crashed);
        station.inbox.change(next, station.inbox.get(next), 0);
        spend(&Faults::crashes);
        return unknown;
      case StepKind::drop:
        spend(&Faults::drops);
        [[fallthrough]];
      case StepKind::lose:
        take_letter(move, next);
        return unknown;
      case StepKind::duplicate:
        post(move, next, move.node(), slots_[move.detail()].envelope);
        spend(&Faults::duplicates);
        return unknown;
      case StepKind::restart:
        spend(&Faults::restarts);
        [[fallthrough]];
      case StepKind::join:
        return static_cast<Id>(input_id(InputKind::start));
      case StepKind::suspect:
        spend(&Faults::false_suspicions);
        [[fallthrough]];
      case StepKind::notice:
        return move.detail();
      default:
        throw std::logic_error("the explorer does not know this kind of step");
    }
  }

  void find_rows() {
    for (Run* run = runs_.data(); const Move move : moves()) {
      Id row = no_row;
      if (run->input != unknown)
        row = stations_[move.node()].rows.find(Memo::key(run->local, run->input));
      if (row == unknown) [[unlikely]] {
        miss(misses_.rows, move, move.node(), run->local, run->input);
        row = no_row;
      }
      __builtin_prefetch(rows_ + row);
      run++->row = row;
    }
  }

  /// Returns the number of postings.
  std::size_t run_rows() {
    const std::span<const Move> all = moves();
    const Run* const runs = runs_.data();
    Label* const labels = batch_.labels.data();
    lengthen(postings_, 2 * all.size());
    std::size_t count = 0;
    std::uint32_t traits = 0;
    for (Id at = 0; at < all.size(); ++at) {
      const Move move = all[at];
      const Run& run = runs[at];
      const Row& row = rows_[run.row];
      traits |= row.traits;
      if ((row.traits & trait::wrongs) != 0) [[unlikely]] {
        batch_.origins[move.origin()].glance.wrongs |= row.traits & trait::wrongs;
      }
      labels[at] = {move.kind(), run.row, (row.traits & trait::cut) != 0};
      if (run.row == no_row) continue;
      stations_[move.node()].local.template change<Words>(key_after(at), run.local, row.after);

      // As in the lister, the first two are written whether or not they count.
      const Id send = row.sends_begin;
      const Id sends = row.sends_end - send;
      __builtin_prefetch(sends_ + send);
      postings_[count] = {at, send};
      postings_[count + 1] = {at, send + 1};
      if (sends > 2) [[unlikely]] {
        lengthen(postings_, count + sends + 2 * all.size());
        for (Id nth = 2; nth < sends; ++nth) postings_[count + nth] = {at, send + nth};
      }
      count += sends;
    }
    batch_.traits = traits;
    return count;
  }

  void post_all(std::size_t count) {
    const std::span postings{postings_.data(), count};
    for (const Posting posting : postings) {
      const Send& send = sends_[posting.send];
      const Station& to = stations_[send.to];
      to.pushes.fetch(Memo::key(to.inbox.get<Words>(key_after(posting.move)), send.envelope));
    }
    for (const Posting posting : postings) {
      const Send& send = sends_[posting.send];
      Word* const next = key_after(posting.move);
      if (!faulty_ || reaches(send, stations_[send.to].local_in(next))) {
        post(batch_.moves[posting.move], next, send.to, send.envelope);
      }
    }
  }

  static bool reaches(const Send& send, const Local& to) {
    return to.up && (send.only == Incarnation::none || send.only == to.incarnation);
  }

  [[gnu::always_inline]] void take_letter(Move move, Word* next) {
    const Slot& slot = slots_[move.detail()];
    if (slot.without == unknown) [[unlikely]] {
      return miss(misses_.pops, move, move.node(), slot.inbox, move.detail());
    }
    stations_[move.node()].inbox.template change<Words>(next, slot.inbox, slot.without);
  }

  [[gnu::always_inline]] void post(Move move, Word* next, std::size_t node, Id envelope) {
    const Station& to = stations_[node];
    const Id before = to.inbox.get<Words>(next);
    const Id after = to.pushes.find(Memo::key(before, envelope));
    if (after == unknown) [[unlikely]] {
      return miss(misses_.pushes, move, node, before, envelope);
    }
    to.inbox.change<Words>(next, before, after);
  }

  [[gnu::noinline]] void miss(MissList& list, Move move, std::size_t node, Id subject,
                              Id argument) {
    batch_.origins[move.origin()].missed = true;
    list.add({static_cast<std::uint32_t>(node), subject, argument});
  }

  const Layout& layout_;
  const bool faulty_;
  const Row* const rows_;
  const Send* const sends_;
  const Slot* const slots_;
  const std::vector<Station> stations_;
  Batch& batch_;
  ByTable<MissList>& misses_;
  std::vector<Run> runs_;  ///< By move.
  std::vector<Posting> postings_;
};

}  // namespace ringcheck::explorer

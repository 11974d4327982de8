#include "checker/explorer/search.hpp"

#include <algorithm>
#include <limits>
#include <new>
#include <numeric>
#include <tuple>

namespace ringcheck::explorer {
namespace {

/// One flaw often breaks several properties, and the worst of them may lie deeper. So the search
/// goes on after a violation, to this many states or to a few times as many as it had.
constexpr std::uint64_t states_after_violation = 1'000'000;
constexpr std::uint64_t growth_after_violation = 2;

/// What the passes over the graph need together for each state, beyond the index that they replace.
constexpr std::size_t pass_bytes = 48;
constexpr std::size_t first_edges = 1 << 16;
constexpr std::size_t keys_per_task = 256;

/// What each rank tells the others after a shift.
struct Status {
  std::optional<Ending> stop;
  bool unfinished = false;
  bool fences_steer = false;
  std::uint64_t checksum = 0;
};

std::uint64_t size_of(const Level& level) {
  std::uint64_t states = 0;
  for (const auto [begin, end] : level) states += end - begin;
  return states;
}

std::uint64_t sum_over(Ranks& ranks, std::uint64_t mine) {
  const std::vector<std::uint64_t> all = ranks.gather(std::vector{mine});
  return std::reduce(all.begin(), all.end());
}

template <class T>
void move_to_end(std::vector<T>& to, std::vector<T>& from) {
  to.insert(to.end(), from.begin(), from.end());
  from.clear();
}

}  // namespace

std::optional<Ending> called_off(const ExploreOptions& options) {
  if (options.interrupted != nullptr && *options.interrupted) return Ending::interrupt;
  if (options.deadline && std::chrono::steady_clock::now() > *options.deadline) {
    return Ending::timeout;
  }
  return std::nullopt;
}

Search::Search(Space& space, ExploreOptions options, Agenda agenda)
    : space_(space), options_(std::move(options)), agenda_(std::move(agenda)) {
  for (unsigned member = 0; member < space.crew.size(); ++member) {
    workers_.emplace_back(space, member).inspector.brief(agenda_);
  }
  survey_.witnesses.resize(agenda_.probes.size());
  if (agenda_.paths) {
    space.graph.hold_states(space.store.capacity());
    space.graph.hold_edges(first_edges);
    // A graph that there is no time to pass over shows nothing about paths.
    if (auto& deadline = options_.deadline) {
      *deadline -= (*deadline - std::chrono::steady_clock::now()) / 3;
    }
  }
  const std::vector<Word> start = space.layout.packed(space.tables.start());
  if (space.layout.owner(start.data(), space.ranks.size()) == space.ranks.rank()) {
    std::ignore = workers_.front().absorb(start, Pass::store);  // An empty store has room.
  }
  space.levels.push_back(space.store.take_level());
}

Survey Search::run() {
  // The steps into a level count only once that level has been checked.
  Tally steps_in;
  for (std::size_t depth = 0;; ++depth) {
    const bool last = depth == options_.depth;
    std::optional<Ending> ending = expand_level(last ? Pass::peek : Pass::store);
    Tally tally = collect_tally();
    if (!ending) {
      count_level(tally);
      count_steps(steps_in, true);
      if (last && tally.beyond > 0) ending = Ending::depth;
    }
    // Nothing lies beyond the last level, so its steps are part of the whole and are checked too.
    if (!ending && last) {
      ending = expand_level(Pass::store);
      tally = collect_tally();
    }
    collect_witnesses();
    if (!ending) {
      space_.levels.push_back(space_.store.take_level());
      if (sum_over(space_.ranks, size_of(space_.levels.back())) == 0) {
        count_steps(tally, !last);
        ending = Ending::exhausted;
      } else if (found_enough()) {
        ending = Ending::violation;
      }
    }
    if (ending) {
      if (states_ == 0) throw std::bad_alloc{};
      survey_.ending = *ending;
      break;
    }
    steps_in = tally;
  }

  std::vector<std::uint32_t> seen;
  seen.reserve(workers_.size());
  for (const Worker& worker : workers_) seen.push_back(worker.inspector.seen());
  for (const std::uint32_t bits : space_.ranks.gather(seen)) survey_.seen |= bits;
  if (space_.ranks.size() > 1)
    survey_.states_by_rank = space_.ranks.gather(std::vector{own_states_});
  survey_.bytes_between_ranks = sum_over(space_.ranks, survey_.bytes_between_ranks);
  return std::move(survey_);
}

std::optional<Ending> Search::expand_level(Pass pass) {
  Backlog pending{space_.levels.back(), space_.crew.size()};
  while (true) {
    work_shift(pending, pass);
    trade(pass);
    const Status mine{stop_, pending.size() > 0, fences_steer_, space_.tables.checksum()};
    bool unfinished = false;
    std::optional<Ending> stop;
    for (const Status& status : space_.ranks.gather(std::vector{mine})) {
      if (status.fences_steer) throw AbstractionObserved{};
      if (status.checksum != mine.checksum) {
        throw UnsoundProtocol(
            "a handler gave different results on two ranks; it may read only its node and its "
            "arguments, and every rank has to run the same program");
      }
      unfinished = unfinished || status.unfinished;
      if (!stop) stop = status.stop;
    }
    // The start is always checked, so that every report is about at least one state.
    if (stop && (states_ > 0 || stop == Ending::memory)) return stop;
    if (!unfinished) return std::nullopt;
    if (!learn()) return Ending::memory;
  }
}

void Search::work_shift(Backlog& pending, Pass pass) {
  const auto check_in = [&] {
    if (options_.on_progress) {
      const std::uint64_t states = space_.store.extent() * space_.ranks.size();
      options_.on_progress({space_.levels.size() - 1, states, resident_});
    }
    if (!stop_) stop_ = called_off(options_);
    return stop_.has_value();
  };
  Shift shift{pending, pass, agenda_.paths && pass == Pass::store, check_in};
  try {
    const auto job = [&](unsigned member) { workers_[member].work(shift); };
    pending.size() > 1 ? space_.crew.run(job) : job(0);
  } catch (const AbstractionObserved&) {
    fences_steer_ = true;  // Perhaps on this rank alone, and all have to start again.
  }
  pending.regroup();
  make_room();
}

void Search::trade(Pass pass) {
  if (space_.ranks.size() == 1) return;
  std::vector<Ranks::Words> parcels(space_.ranks.size());
  for (std::size_t rank = 0; rank < parcels.size(); ++rank) {
    for (Worker& worker : workers_) move_to_end(parcels[rank], worker.outboxes[rank]);
    survey_.bytes_between_ranks += parcels[rank].size() * sizeof(Word);
  }
  const Ranks::Words keys = space_.ranks.exchange(std::move(parcels));
  const std::size_t stride = keys_per_task * space_.layout.words();
  for (std::atomic<bool> placed = false; !placed && stop_ != Ending::memory; make_room()) {
    placed = true;
    space_.crew.for_each((keys.size() + stride - 1) / stride, [&](unsigned member, std::size_t at) {
      const auto rest = std::span{keys}.subspan(at * stride);
      if (!workers_[member].absorb(rest.first(std::min(stride, rest.size())), pass)) placed = false;
    });
  }
}

bool Search::learn() {
  using Lists = ByTable<MissList>;
  const auto gather = [&](MissList Lists::* table) {
    std::vector<Miss> misses;
    for (Worker& worker : workers_) move_to_end(misses, (worker.misses.*table).unlearnt());
    return space_.ranks.gather(std::move(misses));
  };
  const ByTable<std::vector<Miss>> misses{gather(&Lists::rows), gather(&Lists::pushes),
                                          gather(&Lists::pops)};
  if (!space_.tables.learn(misses, space_.crew)) return false;
  const Ids largest = space_.tables.largest();
  if (space_.layout.fits(largest)) return true;
  const Layout wider{largest, options_.system.slots(), space_.layout.words()};
  const std::size_t added = (wider.words() - space_.layout.words()) * sizeof(Word);
  if (sum_over(space_.ranks, added * space_.store.extent() > allowance() ? 1 : 0) > 0) return false;
  space_.store.repack(space_.layout, wider);
  space_.layout = wider;
  return true;
}

void Search::make_room() {
  Store& store = space_.store;
  Graph& graph = space_.graph;
  const std::uint64_t left = allowance();
  bool fits = left > 0;
  try {
    if (store.full()) {
      const std::size_t edges = graph.edge_count() / store.extent();
      const std::size_t extra = Graph::state_bytes + pass_bytes + edges * sizeof(Edge);
      fits = store.grow(left, agenda_.paths ? extra : 0);
      if (agenda_.paths) graph.hold_states(store.capacity());
    }
    if (graph.full()) {
      const std::size_t more = std::min(graph.edge_count(), left / 2 / sizeof(Edge));
      fits = fits && more >= first_edges;
      graph.hold_edges(graph.edge_count() + more);
    }
  } catch (const std::bad_alloc&) {
    fits = false;
  }
  if (!fits) stop_ = Ending::memory;
}

std::uint64_t Search::allowance() {
  if (!options_.max_memory || states_ == 0) return std::numeric_limits<std::uint64_t>::max();
  resident_ = gauge_.resident_bytes();
  const std::uint64_t used = resident_ + (agenda_.paths ? space_.store.extent() * pass_bytes : 0);
  return *options_.max_memory - std::min(used, *options_.max_memory);
}

Tally Search::collect_tally() {
  Tally mine;
  for (Worker& worker : workers_) mine += std::exchange(worker.tally, {});
  Tally all;
  for (const Tally& tally : space_.ranks.gather(std::vector{mine})) all += tally;
  return all;
}

void Search::collect_witnesses() {
  const std::size_t fields = space_.layout.fields().size();
  Ids found;  // Each is a probe, and then a state.
  for (const Worker& worker : workers_) {
    for (std::size_t probe = 0; probe < agenda_.probes.size(); ++probe) {
      const std::optional<Ids>& state = worker.inspector.witnesses()[probe];
      if (!state) continue;
      found.push_back(static_cast<Id>(probe));
      found.insert(found.end(), state->begin(), state->end());
    }
  }
  found = space_.ranks.gather(std::move(found));
  if (found.empty()) return;
  std::vector<std::optional<Ids>> least(agenda_.probes.size());
  for (std::span<const Id> rest{found}; !rest.empty(); rest = rest.subspan(fields + 1)) {
    const auto state = rest.subspan(1, fields);
    keep_least(least[rest.front()], {state.begin(), state.end()}, space_.tables);
  }
  for (std::size_t probe = 0; probe < least.size(); ++probe) {
    if (!least[probe]) continue;
    survey_.witnesses[probe] = Witness{*least[probe], space_.levels.size() - 1};
    agenda_.probes[probe] = false;
    if (!is_goal(probe, space_.tables.protocol()) && !states_at_first_violation_) {
      states_at_first_violation_ = states_;
    }
  }
  for (Worker& worker : workers_) worker.inspector.brief(agenda_);
}

void Search::count_level(const Tally& tally) {
  const std::uint64_t own = size_of(space_.levels.back());
  own_states_ += own;
  survey_.states_by_depth.push_back(sum_over(space_.ranks, own));
  states_ += survey_.states_by_depth.back();
  survey_.tally.exempt += tally.exempt;
  survey_.tally.cut += tally.cut;
}

void Search::count_steps(Tally tally, bool as_transitions) {
  if (as_transitions) survey_.transitions += std::reduce(tally.steps.begin(), tally.steps.end());
  tally.exempt = tally.cut = 0;
  survey_.tally += tally;
}

bool Search::found_enough() {
  if (!states_at_first_violation_) return false;
  bool open = agenda_.open_ended;
  for (std::size_t probe = 0; probe < agenda_.probes.size(); ++probe) {
    open = open || (agenda_.probes[probe] && tripping_trait(probe) != trait::breach);
  }
  return !open || states_ > std::max(states_after_violation,
                                     growth_after_violation * *states_at_first_violation_);
}

}  // namespace ringcheck::explorer

#include "checker/explicit/search.hpp"

#include <algorithm>
#include <limits>
#include <new>
#include <numeric>
#include <range/v3/view/chunk.hpp>
#include <range/v3/view/zip.hpp>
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

// Work is counted in units of about the time and memory of one step over full tables.
constexpr std::uint64_t quick_work = 30'000'000;
constexpr std::uint64_t work_of_an_edge = 8;
constexpr std::uint64_t work_of_a_row = 40;
constexpr std::uint64_t work_of_an_inbox_entry = 12;
constexpr std::uint64_t work_of_a_level = 2'000;

/// What each rank tells the others after a superstep.
struct RankStatus {
  std::optional<Ending> stop;
  bool unfinished = false;
  bool abstraction_observed = false;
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

Search::Search(StateSpace& space, const Task& task,
               std::function<void(const SearchProgress&)> on_progress)
    : space_(space),
      plan_(space.plan),
      depth_(task.depth),
      budget_(budget_for(task.effort, quick_work)),
      cutoff_(task.cutoff),
      on_progress_(std::move(on_progress)),
      witnesses_(plan_.properties.size()) {
  found_.requests = task.system.requests;
  for (unsigned thread = 0; thread < space.pool.size(); ++thread)
    workers_.emplace_back(space, thread);
  if (plan_.keeps_graph) {
    space.graph.hold_states(space.visited.capacity());
    space.graph.hold_edges(first_edges);
    // A graph that there is no time to pass over shows nothing about paths.
    if (auto& deadline = cutoff_.deadline) {
      *deadline -= (*deadline - std::chrono::steady_clock::now()) / 3;
    }
  }
  for (const StateVector& ids : space.tables.starts()) {
    const std::vector<Word> start = space.layout.packed(ids);
    if (space.layout.owner(start.data(), space.ranks.size()) != space.ranks.rank()) continue;
    while (!workers_.front().absorb(start, Pass::store)) {
      make_room();
      if (stop_) throw std::bad_alloc{};
    }
  }
  for (const auto [begin, end] : space.levels.emplace_back(space.visited.take_level())) {
    for (StateId state = begin; state < end; ++state) space.roots.push_back(state);
  }
}

SearchResult Search::run() {
  // The steps into a level count only once that level has been checked.
  Coverage steps_in;
  for (std::size_t depth = 0;; ++depth) {
    history_.record(depth, space_.tables);
    const bool last = depth == depth_ || out_of_work();
    std::optional<Ending> ending = expand_level(last ? Pass::peek : Pass::store);
    ExpansionCounts counts = collect_counts();
    if (!ending) {
      count_level(counts);
      count_steps(steps_in, true);
      if (last && counts.beyond > 0) ending = depth == depth_ ? Ending::depth : Ending::work;
    }
    // Nothing lies beyond the last level, so its steps are part of the whole and are checked too.
    if (!ending && last) {
      ending = expand_level(Pass::store);
      counts = collect_counts();
    }
    collect_witnesses();
    if (!ending) {
      space_.levels.push_back(space_.visited.take_level());
      if (sum_over(space_.ranks, size_of(space_.levels.back())) == 0) {
        count_steps(counts.coverage, !last);
        ending = Ending::exhausted;
      } else if (found_enough()) {
        ending = Ending::violation;
      }
    }
    if (ending) {
      found_.ending = *ending;
      break;
    }
    steps_in = counts.coverage;
  }

  Coverage of_states = space_.tables.histories().coverage();
  for (const Worker& worker : workers_) of_states += worker.checker.coverage();
  for (const Coverage& part : space_.ranks.gather(std::vector{of_states})) found_.coverage += part;
  found_.handlers = space_.tables.handler_use();
  found_.depth_reached = std::max<std::size_t>(found_.states_by_depth.size(), 1) - 1;
  if (space_.ranks.size() > 1)
    found_.states_by_rank = space_.ranks.gather(std::vector{own_states_});
  found_.bytes_between_ranks = sum_over(space_.ranks, found_.bytes_between_ranks);
  return {std::move(found_), std::move(witnesses_), std::move(history_)};
}

std::optional<Ending> Search::expand_level(Pass pass) {
  Frontier pending{space_.levels.back(), space_.pool.size()};
  while (true) {
    run_superstep(pending, pass);
    exchange(pass);
    const RankStatus mine{stop_, pending.size() > 0, abstraction_observed_,
                          space_.tables.checksum()};
    bool unfinished = false;
    std::optional<Ending> stop;
    for (const RankStatus& status : space_.ranks.gather(std::vector{mine})) {
      if (status.abstraction_observed) throw AbstractionObserved{};
      if (status.checksum != mine.checksum) {
        throw UnsoundProtocol(
            "a handler gave different results on two ranks; it may read only its node and its "
            "arguments, and every rank has to run the same program");
      }
      unfinished = unfinished || status.unfinished;
      if (!stop) stop = status.stop;
    }
    if (stop) return stop;
    if (!unfinished) return std::nullopt;
    if (const std::optional<Ending> ending = learn()) return ending;
  }
}

void Search::run_superstep(Frontier& pending, Pass pass) {
  const auto check_in = [&] {
    if (on_progress_) {
      const std::uint64_t states = space_.visited.extent() * space_.ranks.size();
      on_progress_({space_.levels.size() - 1, states});
    }
    if (!stop_) stop_ = ending_for(cutoff_.without_memory().reached());
    return stop_.has_value();
  };
  Superstep superstep{pending, pass, plan_.keeps_graph && pass == Pass::store, check_in};
  try {
    const auto job = [&](unsigned thread) { workers_[thread].work(superstep); };
    pending.size() > 1 ? space_.pool.run(job) : job(0);
  } catch (const AbstractionObserved&) {
    abstraction_observed_ = true;  // Perhaps on this rank alone, and all have to start again.
  }
  pending.regroup();
  make_room();
}

void Search::exchange(Pass pass) {
  if (space_.ranks.size() == 1) return;
  std::vector<Ranks::Words> outgoing(space_.ranks.size());
  for (std::size_t rank = 0; rank < outgoing.size(); ++rank) {
    for (Worker& worker : workers_) move_to_end(outgoing[rank], worker.outboxes[rank]);
    found_.bytes_between_ranks += outgoing[rank].size() * sizeof(Word);
  }
  const Ranks::Words keys = space_.ranks.exchange(std::move(outgoing));
  const std::size_t stride = keys_per_task * space_.layout.words();
  for (std::atomic<bool> placed = false; !placed && stop_ != Ending::memory; make_room()) {
    placed = true;
    space_.pool.for_each((keys.size() + stride - 1) / stride, [&](unsigned thread, std::size_t at) {
      const auto rest = std::span{keys}.subspan(at * stride);
      if (!workers_[thread].absorb(rest.first(std::min(stride, rest.size())), pass)) placed = false;
    });
  }
}

std::optional<Ending> Search::learn() {
  using Lists = ByTable<MissList>;
  const auto gather = [&](MissList Lists::* table) {
    std::vector<Miss> misses;
    for (Worker& worker : workers_) move_to_end(misses, (worker.misses.*table).pending());
    return space_.ranks.gather(std::move(misses));
  };
  const ByTable<std::vector<Miss>> misses{gather(&Lists::rows), gather(&Lists::pushes),
                                          gather(&Lists::pops), gather(&Lists::histories)};
  const std::optional<Ending> mine = ending_for(space_.tables.learn(misses, space_.pool, cutoff_));
  for (const std::optional<Ending> stop : space_.ranks.gather(std::vector{mine})) {
    if (stop) return stop;
  }

  const StateVector largest = space_.tables.largest();
  if (space_.layout.fits(largest)) return std::nullopt;
  const Layout wider{largest, space_.tables.nodes().size(), space_.layout.words()};
  const std::size_t added = (wider.words() - space_.layout.words()) * sizeof(Word);
  if (sum_over(space_.ranks, added * space_.visited.extent() > allowance() ? 1 : 0) > 0)
    return Ending::memory;
  space_.visited.repack(space_.layout, wider);
  space_.layout = wider;
  return std::nullopt;
}

void Search::make_room() {
  VisitedSet& visited = space_.visited;
  Graph& graph = space_.graph;
  const std::uint64_t left = allowance();
  bool fits = left > 0;
  try {
    if (visited.full()) {
      const std::size_t edges = graph.edge_count() / visited.extent();
      const std::size_t extra = graph.state_bytes() + pass_bytes + edges * sizeof(Edge);
      fits = visited.grow(left, plan_.keeps_graph ? extra : 0);
      if (plan_.keeps_graph) graph.hold_states(visited.capacity());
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
  if (!cutoff_.max_memory || space_.levels.empty())
    return std::numeric_limits<std::uint64_t>::max();
  const std::uint64_t used =
      resident_bytes() + (plan_.keeps_graph ? space_.visited.extent() * pass_bytes : 0);
  return *cutoff_.max_memory - std::min(used, *cutoff_.max_memory);
}

ExpansionCounts Search::collect_counts() {
  ExpansionCounts mine;
  for (Worker& worker : workers_) mine += std::exchange(worker.counts, {});
  ExpansionCounts all;
  for (const ExpansionCounts& counts : space_.ranks.gather(std::vector{mine})) all += counts;
  return all;
}

void Search::collect_witnesses() {
  const std::size_t fields = space_.layout.fields().size();
  std::vector<Id> found;  // Each witness is its index in a checker's list, and then a state.
  for (const Worker& worker : workers_) {
    for (Id index = 0; const std::optional<StateVector>& state : worker.checker.witnesses()) {
      if (state) {
        found.push_back(index);
        found.insert(found.end(), state->begin(), state->end());
      }
      ++index;
    }
  }
  found = space_.ranks.gather(std::move(found));
  if (found.empty()) return;

  std::vector<std::optional<StateVector>> least(2 * witnesses_.size());
  for (const auto witness : found | ranges::views::chunk(fields + 1)) {
    keep_least(least[witness.front()], {witness.begin() + 1, witness.end()}, space_.tables);
  }
  std::vector<bool> open;
  for (std::size_t index = 0; index < witnesses_.size(); ++index) {
    // A state beyond the bound is one step further away.
    if (!least[index]) least[index] = least[witnesses_.size() + index];
    if (least[index]) witnesses_[index] = Witness{*least[index], space_.levels.size() - 1};
    open.push_back(!witnesses_[index]);
    const bool violated = least[index] && plan_.properties[index].kind != Property::Kind::reachable;
    if (violated && !states_at_first_violation_) states_at_first_violation_ = found_.states;
  }
  for (Worker& worker : workers_) worker.checker.look_for(open);
}

void Search::count_level(const ExpansionCounts& counts) {
  const std::uint64_t own = size_of(space_.levels.back());
  own_states_ += own;
  found_.states += found_.states_by_depth.emplace_back(sum_over(space_.ranks, own));
  found_.exempt_states += counts.exempt;
  found_.coverage.cut += counts.coverage.cut;
  work_on_levels_ += work_of_a_level + counts.moves * (plan_.keeps_graph ? work_of_an_edge : 1);
}

void Search::count_steps(Coverage steps, bool as_transitions) {
  if (as_transitions) found_.transitions += steps.step_count();
  steps.cut = 0;  // A cut step is counted with the level that it leaves.
  found_.coverage += steps;
}

// A level costs about as much for each state as the one before it did.
bool Search::out_of_work() {
  if (found_.states == 0 || budget_ == budget_for(Effort::unlimited, quick_work)) return false;
  const std::uint64_t work = work_on_levels_ + work_of_a_row * space_.tables.rows().size() +
                             work_of_an_inbox_entry * space_.tables.channels().size();
  const std::uint64_t of_last_level = work - std::exchange(work_before_level_, work);
  const double growth = static_cast<double>(sum_over(space_.ranks, size_of(space_.levels.back()))) /
                        static_cast<double>(found_.states_by_depth.back());
  return static_cast<double>(work) + growth * static_cast<double>(of_last_level) >
         static_cast<double>(budget_);
}

bool Search::found_enough() {
  if (!states_at_first_violation_) return false;
  bool open = plan_.open_ended;
  for (const auto& [property, witness] : ranges::views::zip(plan_.properties, witnesses_)) {
    open |= !witness && property.kind != Property::Kind::contract;
  }
  return !open || found_.states > std::max(states_after_violation,
                                           growth_after_violation * *states_at_first_violation_);
}

}  // namespace ringcheck::explorer

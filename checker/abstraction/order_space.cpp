#include "checker/abstraction/order_space.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <new>

#include "checker/graph/components.hpp"
#include "properties/runs/shrinker.hpp"

namespace ringcheck::order {

using explorer::Edge;
using explorer::first_state;
namespace row_flag = explorer::row_flag;

namespace {

// The budget of a quick search. The first two bound the time, and the others end a hopeless search
// sooner.
constexpr std::uint64_t most_edges = 1'500'000;
constexpr std::uint64_t most_table_entries = 250'000;
/// Each node may request or not, so the states at least double with each.
constexpr std::size_t most_nodes = 14;
/// A space that closes within the budget seldom has a level this large, or one that still triples
/// at a tenth of that.
constexpr std::size_t widest_level = 20'000;
constexpr std::size_t widest_tripling_level = 2'000;
/// A search goes deeper than this when a plain integer counts up.
constexpr std::size_t deepest_level = 160;
constexpr std::size_t most_states_without_ticks = 2'000;

/// For all steps of one state together, beyond the first of each.
constexpr std::size_t most_outcomes = 4'000;

/// A flaw often makes a space endless, so after a violation the search goes on only this far.
constexpr std::size_t states_after_violation = 20'000;

std::uint64_t hash_of_key(std::span<const Word> key) {
  std::uint64_t hash = 0;
  for (const Word word : key) hash = explorer::mixed(hash * explorer::golden_ratio, word);
  return hash;
}

}  // namespace

OrderSpace::OrderSpace(const Monitor& start, const explorer::SearchPlan& plan, const Task& task,
                       std::uint64_t most_fences)
    : start_(start),
      plan_(plan),
      task_(task),
      most_fences_(most_fences),
      tables_(start.world(), plan.properties),
      words_(tables_.key_words()),
      keys_(words_),
      graph_(plan.columns()),
      checker_(plan, tables_, graph_) {
  graph_.hold_states(state_capacity_);
  graph_.hold_edges(edge_capacity_);
  try {
    search();
  } catch (const NoProof& refusal) {
    why_open_ = refusal.reason;
  } catch (const UserCodeError& error) {
    why_open_ = fmt::format("in a state that may occur in no real run, {}", error.what());
  } catch (const Stopped& stop) {
    stopped_by_ = stop.cause;
  } catch (const std::bad_alloc&) {
    stopped_by_ = Cutoff::Cause::memory;
  }
  if (stopped_by_) why_open_ = text_of(*stopped_by_);
}

/// No row covers the founders' constructors and `start` handlers, or the constructor in a crash.
void OrderSpace::monitor_constructors() {
  CounterMonitor& monitor = tables_.monitor();
  const ProtocolDescriptor& protocol = tables_.plain().protocol();
  for (const NodeId node : NodeSet::first(task_.system.nodes)) {
    const Process founder = monitor.make(Peer{node});
    if (!protocol.initial_states) std::ignore = monitor.run_handler(founder, {InputKind::start});
  }
  std::ignore = monitor.take_ticks();
  if (protocol.durable.empty()) return;
  for (const NodeId node : NodeSet::first(task_.system.slots())) {
    Incarnation life = Incarnation::first;
    for (unsigned crash = 0; crash < task_.system.faults.crashes; ++crash)
      std::ignore = monitor.make({node, life = successor(life)});
  }
  if (monitor.take_ticks() != 0)
    throw NoProof{"the constructor of a node with durable members ticks a counter"};
}

void OrderSpace::add_roots() {
  for_each_start(start_, task_.cutoff, [&](const std::vector<Step>& steps, const Monitor& run) {
    const StateId root = intern(tables_.ranked(run.world(), run.last_fence()),
                                {explorer::no_state, steps.empty() ? 0 : steps.front().position});
    if (root == first_state + roots_.size()) roots_.push_back(root);
    // No row covers the hooks of a first state either.
    for (const NodeId node : run.world().nodes()) {
      const LocalState state{tables_.marked_process(key_of(root), node.index())};
      tables_.monitor().run_hooks([&] {
        std::ignore = tables_.plain().labels().of_node(state.process);
        state.for_each_step(task_.system, [](StepKind, ActionCall) {});
      });
    }
  });
}

void OrderSpace::search() {
  std::vector<std::size_t> levels{1, 0};
  keep_to_budget(levels);
  add_roots();
  levels.front() = roots_.size();
  monitor_constructors();
  std::optional<std::size_t> last_state;
  if (!start_.violations().empty()) last_state = states_after_violation;
  std::size_t level_end = parents_.size();
  for (StateId state = first_state; state < parents_.size(); ++state) {
    levels.back() = parents_.size() - level_end;
    if (state % 64 == first_state || state == level_end) keep_to_budget(levels);
    if (state == level_end) {
      levels.push_back(0);
      level_end = parents_.size();
    }
    if (state % 1024 == first_state) stop_if_reached(task_.cutoff);
    if (last_state && state > *last_state) throw NoProof{"the search stopped after a violation"};
    const explorer::StateFacts facts = expand(state);
    checker_.check_state(state, key_of(state), facts);
    add_edges(state);
    for (const std::size_t index : checker_.take_new_witnesses()) {
      if (!last_state && steps_until_violation(start_, steps_to(checker_.witness(index).value()),
                                               plan_.properties[index].name)) {
        last_state = std::max(2 * parents_.size(), states_after_violation);
        const bool nothing_else_asked =
            task_.properties == std::vector{plan_.properties[index].name};
        if (nothing_else_asked) last_state = state;
      }
    }
  }
}

void OrderSpace::keep_to_budget(std::span<const std::size_t> levels) {
  stop_if_reached(task_.cutoff.without_memory());
  if (task_.effort == Effort::unlimited) return;
  const auto budget = [&](std::uint64_t quick) { return budget_for(task_.effort, quick); };
  has_no_counters_ = !tables_.has_ticked() && size() > most_states_without_ticks;
  if (has_no_counters_) throw NoProof{"the protocol has no timestamps whose order could be kept"};
  if (levels.size() > budget(deepest_level)) {
    throw NoProof{"something other than a timestamp or a fence seems to grow without end"};
  }
  const bool explodes = levels.back() > std::clamp<std::uint64_t>(3 * levels[levels.size() - 2],
                                                                  budget(widest_tripling_level),
                                                                  budget(widest_level));
  if (task_.system.slots() > most_nodes || explodes || graph_.edge_count() > budget(most_edges) ||
      tables_.entries() > budget(most_table_entries)) {
    throw NoProof{"there are too many states, even with timestamps kept only by their order"};
  }
}

// With the gaps all 1 wide, a tick may land on the next value. In a real state that gap may be
// wider, so the step is taken again with it wider by 1, and so on until no tick reaches across. Any
// gap that is wider still behaves the same.
explorer::StateFacts OrderSpace::expand(StateId state) {
  const std::span<const Word> key = key_of(state);
  const ValueSet ranks = tables_.values_in(key);
  if (largest(Counter::fence, ranks) > most_fences_) throw TooManyFences{};
  successors_.clear();
  successor_keys_.clear();
  const auto take = [&](const explorer::Batch& batch, std::size_t move, std::size_t index,
                        Word highest) {
    successors_[index].label = batch.labels[move];
    const auto after = std::span{batch.keys}.subspan(move * (words_ - 1), words_ - 1);
    successor_keys_.insert(successor_keys_.end(), after.begin(), after.end());
    successor_keys_.push_back(highest);
  };

  const explorer::Batch& batch = tables_.step(key);
  const explorer::StateFacts facts = batch.origins.front().facts;
  const std::size_t moves = batch.move_count;
  for (std::size_t move = 0; move < moves; ++move) {
    successors_.push_back({batch.moves[move].step(tables_.plain().channels()), ranks});
    take(batch, move, move, key.back());
  }
  for (std::size_t index = 0; index < successors_.size(); ++index) {
    const Step step = successors_[index].step;
    const ValueSet gaps = successors_[index].gaps;
    if (index >= moves) {
      if (index > moves + most_outcomes) throw NoProof{"one step ticks its clocks too often"};
      widened_.assign(key.begin(), key.end());
      tables_.rename(widened_, {ranks, gaps});
      take(tables_.step(widened_, step), 0, index, widened_.back());
    }
    const ValueSet ticks = tables_.ticks_of(successors_[index].label.row());
    for (ValueSet reached = ticks & gaps; reached != 0; reached &= reached - 1) {
      const ValueSet wider = widened_below(lowest(reached), gaps);
      const auto same = [&](const Successor& it) { return it.gaps == wider && it.step == step; };
      if (std::ranges::none_of(successors_, same)) successors_.push_back({step, wider});
    }
    finish_successor(index);
  }
  return facts;
}

void OrderSpace::finish_successor(std::size_t index) {
  Successor& successor = successors_[index];
  if (successor.label.cut()) return;
  const std::span<Word> key = successor_key(index);
  const Id row = successor.label.row();
  const std::uint32_t flags = tables_.plain().rows()[row].flags;
  if ((flags & row_flag::enters) != 0 && tables_.plain().fences() == Fences::counted) {
    const std::optional<Fence> highest = RankedTables::highest_fence(key);
    std::optional<Fence> fence;
    if ((flags & row_flag::fenced) != 0) fence = tables_.plain().notes()[row].fence;
    successor.fence_falls = highest && fence <= highest;
    RankedTables::set_highest_fence(key, std::max(highest, fence));
  }
  const ValueSet values = tables_.values_in(key);
  for (const Counter kind : {Counter::timestamp, Counter::fence}) {
    successor.trends.at(static_cast<std::size_t>(kind)) =
        largest(kind, values) <=> largest(kind, successor.gaps);
  }
  tables_.rename(key, {values, ranks_of(values)});
}

void OrderSpace::add_edges(StateId state) {
  const std::size_t stored = graph_.edge_count();
  if (stored + successors_.size() > edge_capacity_) {
    graph_.hold_edges(edge_capacity_ = 2 * (stored + successors_.size()));
  }
  Edge* const edges = graph_.claim(successors_.size());
  for (std::uint32_t index = 0; index < successors_.size(); ++index) {
    const Successor& successor = successors_[index];
    const explorer::Label label = successor.label;
    checker_.check_step({state, successor.step}, label, successor.fence_falls,
                        successor_key(index));
    if (label.cut()) {
      edges[index] = {explorer::no_state, label};
      continue;
    }
    const StateId to = intern(successor_key(index), {state, index});
    edges[index] = {to, label};
    for (const Counter kind : {Counter::timestamp, Counter::fence}) {
      const std::strong_ordering trend = successor.trends.at(static_cast<std::size_t>(kind));
      if (std::is_neq(trend)) changes_.push_back({state, to, kind, std::is_gt(trend)});
    }
  }
  graph_.attach(state, {edges, successors_.size()});
}

StateId OrderSpace::intern(std::span<const Word> key, explorer::Hop parent) {
  std::uint64_t hash = hash_of_key(key);
  for (StateId known = by_hash_.find(hash); known != explorer::unknown;
       known = by_hash_.find(++hash)) {
    if (std::ranges::equal(key, key_of(known))) return known;
  }
  const auto state = static_cast<StateId>(parents_.size());
  if (state == explorer::unknown) throw Stopped{Cutoff::Cause::memory};
  if (state == state_capacity_) graph_.hold_states(state_capacity_ *= 2);
  by_hash_.add(hash, state);
  keys_.insert(keys_.end(), key.begin(), key.end());
  parents_.push_back(parent);
  return state;
}

std::vector<Step> OrderSpace::steps_to(const Witness& witness) {
  explorer::Path path;
  StateId state = witness.state;
  for (; parents_[state].from != explorer::no_state; state = parents_[state].from)
    path.push_back(parents_[state]);
  std::ranges::reverse(path);
  std::vector<Step> steps = steps_along(state, path);
  if (witness.last_step) steps.push_back(*witness.last_step);
  return steps;
}

std::vector<Step> OrderSpace::steps_along(StateId root, const explorer::Path& path) {
  std::vector<Step> steps;
  if (!start_.begun()) steps.push_back({StepKind::begin, {}, {}, parents_[root].index});
  for (const auto [from, index] : path) {
    expand(from);
    steps.push_back(successors_[index].step);
  }
  return steps;
}

explorer::GraphView OrderSpace::view() const {
  return {graph_,
          tables_.plain(),
          tables_.notes_up_to_renaming(),
          parents_.size(),
          task_.cutoff.without_memory(),
          roots_};
}

explorer::Findings OrderSpace::findings() {
  return {.plan = plan_,
          .tables = tables_.plain(),
          .graph = view(),
          .scope = {.runs = why_open_ ? Scope::Runs::sampled : Scope::Runs::all,
                    .requests = task_.system.requests,
                    .abstract = true,
                    .coverage = checker_.coverage()},
          .run_to_witness = [this](std::size_t index) -> std::optional<std::vector<Step>> {
            const std::optional<Witness>& witness = checker_.witness(index);
            return witness ? std::optional{steps_to(*witness)} : std::nullopt;
          },
          .steps_along =
              [this](const explorer::Path& path) {
                return steps_along(path.empty() ? first_state : path.front().from, path);
              },
          .why_no_pass = why_open_};
}

bool OrderSpace::grows(Counter kind) const {
  if (std::ranges::count(changes_, kind, &Change::kind) == 0) return false;
  explorer::GraphView graph = view();
  std::vector<std::uint32_t> component_of(parents_.size());
  std::vector<bool> may_grow{false};  // By component. The first stands for the states on no cycle.
  find_components(graph, std::array{explorer::Subgraph{}}, [&](const explorer::Component& found) {
    for (const StateId state : found.members) {
      component_of[state] = static_cast<std::uint32_t>(may_grow.size());
    }
    may_grow.push_back(true);
  });
  const auto on_a_cycle = [&](const Change& it) {
    return it.kind == kind && component_of[it.from] == component_of[it.to];
  };
  for (const Change& it : changes_) {
    if (!it.rises && on_a_cycle(it)) may_grow[component_of[it.from]] = false;
  }
  return std::ranges::any_of(changes_, [&](const Change& it) {
    return on_a_cycle(it) && may_grow[component_of[it.from]];
  });
}

bool OrderSpace::has_step(const World& before, const Step& step, const World& after) {
  if (world_hashes_.empty()) {
    world_hashes_.push_back(0);
    for (StateId state = first_state; state < parents_.size(); ++state) {
      widened_.assign(key_of(state).begin(), key_of(state).end());
      if (std::exchange(widened_.back(), 0) != 0) {
        const ValueSet values = tables_.values_in(widened_);
        tables_.rename(widened_, {values, ranks_of(values)});
      }
      by_world_hash_.emplace_back(world_hashes_.emplace_back(hash_of_key(widened_)), state);
    }
    std::ranges::sort(by_world_hash_);
  }
  const std::uint64_t from = hash_of_key(tables_.ranked(before, {}));
  const std::uint64_t to = hash_of_key(tables_.ranked(after, {}));
  const auto is_the_step = [&](const Edge& edge) {
    return edge.label.kind() == step.kind && world_hashes_[edge.to] == to;
  };
  return std::ranges::any_of(
      std::ranges::equal_range(by_world_hash_, from, {}, &std::pair<std::uint64_t, StateId>::first),
      [&](const auto& it) { return std::ranges::any_of(graph_.edges(it.second), is_the_step); });
}

}  // namespace ringcheck::order

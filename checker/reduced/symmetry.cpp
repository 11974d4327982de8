#include "checker/reduced/symmetry.hpp"

#include <algorithm>

namespace ringcheck::reduced {

std::vector<NodeSet> classes_of(std::size_t nodes, const std::set<Swap>& refuted) {
  std::vector<NodeSet> classes;
  for (const NodeId node : NodeSet::first(nodes)) {
    const auto home = std::ranges::find_if(
        classes, [&](const NodeSet& it) { return !refuted.contains({*it.begin(), node}); });
    (home != classes.end() ? *home : classes.emplace_back()).insert(node);
  }
  std::erase_if(classes, [](const NodeSet& it) { return it.size() < 2; });
  return classes;
}

Symmetry::Symmetry(Parts& parts, std::vector<NodeSet> classes, Work& work)
    : parts_(parts), work_(work), classes_(std::move(classes)) {
  for (const NodeSet& nodes : classes_) {
    const NodeId first = *nodes.begin();
    for (const NodeId other : nodes.without(first)) {
      generators_.push_back(Generator{static_cast<Id>(swaps_.size())});
      swaps_.push_back({first, other});
    }
  }
  for (const Generator generator : generators_) {
    for (const State& start : parts_.starts()) match_start(generator, start);
  }
}

Move Symmetry::image(Generator generator, const Move& move) {
  return {move.kind, swap_of(generator)(move.node), image(generator, move.node, move.input),
          move.choices};
}

InputId Symmetry::image(Generator generator, NodeId node, InputId input) {
  const Swap swap = swap_of(generator);
  const InputKind kind = explorer::kind_of(input);
  if (kind == InputKind::message)
    return parts_[image(generator, parts_.message(node, input))].input();
  if (kind == InputKind::peer_down) {
    const Peer down = explorer::peer_of(input);
    return explorer::input_id(Peer{swap(down.node), down.incarnation});
  }
  if (kind != InputKind::action) return input;
  ActionCall call = explorer::call_of(input);
  if (parts_.table().protocol().actions[call.action].takes_node) {
    call.argument =
        static_cast<std::int32_t>(swap(NodeId{static_cast<std::size_t>(call.argument)}).index());
  }
  return explorer::input_id(kind, call.packed());
}

void Symmetry::rename_locals(Generator generator, std::span<Part> locals) {
  for (Part& local : locals) local = image(generator, local);
  const auto [first, other] = swap_of(generator);
  std::swap(locals[first.index()], locals[other.index()]);
}

void Symmetry::verify_with_images(RowId row) {
  const auto add = [&](RowId it) {
    if (std::exchange(is_verified_[number_of(it)], 1) == 0) verified_.push_back(it);
  };
  std::size_t next = verified_.size();
  for (add(row); next < verified_.size(); ++next) {
    work_.add(generators_.size());
    const HandlerRun run = parts_.run(verified_[next]);
    for (const Generator generator : generators_) {
      const InputId input = image(generator, parts_[run.before].node, run.input);
      const RowId twin =
          parts_.row(image(generator, run.before), input, parts_.choices(verified_[next]));
      match_effects(generator, verified_[next], twin);
      match_runs(generator, run, parts_.run(twin));
      add(twin);
    }
  }
}

// A monitor is told who emitted an event, so such a node has to keep its name.
void Symmetry::match_effects(Generator generator, RowId one, RowId other) const {
  require(generator, parts_.choices(one) == parts_.choices(other) &&
                         parts_.next_choices(one) == parts_.next_choices(other));
  const HandlerRun run = parts_.run(one);
  if ((run.flags & explorer::row_flag::emits) == 0) return;
  const NodeId node = parts_[run.before].node;
  const explorer::HistoryTable& histories = parts_.table().histories();
  require(generator,
          swap_of(generator)(node) == node &&
              same_events(histories.events(number_of(one)), histories.events(number_of(other))));
}

// The nth message to a node is paired with the nth to that node's image.
void Symmetry::match_runs(Generator generator, const HandlerRun& one, const HandlerRun& other) {
  require(generator, one.flags == other.flags &&
                         one.sends_end - one.sends_begin == other.sends_end - other.sends_begin);
  match_parts(generator, one.after, other.after);
  const auto receiver = [&](Id send) { return parts_[parts_.sent(send).message].node; };
  Id twin = other.sends_begin;
  for (Id send = one.sends_begin; send < one.sends_end; ++send, ++twin) {
    if (send == one.sends_begin || receiver(send) != receiver(send - 1)) {
      const NodeId to = swap_of(generator)(receiver(send));
      for (twin = other.sends_begin; twin < other.sends_end && receiver(twin) != to;) ++twin;
    }
    require(generator, twin < other.sends_end && parts_.sent(send).only == parts_.sent(twin).only);
    match_parts(generator, parts_.sent(send).message, parts_.sent(twin).message);
  }
}

void Symmetry::match_start(Generator generator, const State& start) {
  work_.add(start.locals.size() + start.messages.size());
  const Swap swap = swap_of(generator);
  for (const Part local : start.locals)
    match_parts(generator, local, start.locals[swap(parts_[local].node).index()]);
  const auto by_link = [&](Swap names) {
    std::vector<Part> messages = start.messages;
    std::ranges::stable_sort(messages, {}, [&](Part it) {
      return std::pair{names(parts_[it].node), names(parts_[it].life.node)};
    });
    return messages;
  };
  const std::vector<Part> renamed = by_link(swap);
  for (std::size_t at = 0; const Part message : by_link({}))
    match_parts(generator, renamed[at++], message);
}

void Symmetry::match_parts(Generator generator, Part one, Part other) {
  if (image(generator, one) == other) return;
  require(generator, image(generator, one) == Part::none && image(generator, other) == Part::none);
  slot(generator, one) = other;
  slot(generator, other) = one;

  const Swap swap = swap_of(generator);
  const PartFacts& left = parts_[one];
  const PartFacts& right = parts_[other];
  require(generator, swap(left.node) == right.node &&
                         Peer{swap(left.life.node), left.life.incarnation} == right.life &&
                         left.up == right.up && left.own_faults == right.own_faults &&
                         left.survives_crash == right.survives_crash);
  std::vector<Move> moves;
  moves.reserve(left.own_moves.size());
  for (const Move& move : left.own_moves) moves.push_back(image(generator, move));
  require(generator, std::ranges::is_permutation(moves, right.own_moves));
  if (left.crashed != Part::none) match_parts(generator, left.crashed, right.crashed);
}

void Symmetry::require(Generator generator, bool symmetric) const {
  if (!symmetric) throw Asymmetry{swap_of(generator)};
}

}  // namespace ringcheck::reduced

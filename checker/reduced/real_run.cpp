#include "checker/reduced/real_run.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace ringcheck::reduced {
namespace {

std::vector<Move> needed_moves(Parts& parts, const std::vector<Taken>& run) {
  std::vector<Move> moves;
  std::set<Part> needed;
  for (const auto& [move, for_message] : run | std::views::reverse) {
    if (for_message != Part::none && needed.erase(for_message) == 0) continue;
    moves.push_back(move);
    if (move.kind == StepKind::deliver) needed.insert(parts.message(move.node, move.input));
  }
  std::ranges::reverse(moves);
  return moves;
}

/// Follows moves on the plain world, until one property is decided.
class Follower {
 public:
  Follower(Monitor start, const Parts& parts, const std::string& property)
      : run_(std::move(start)), parts_(parts), property_(property) {}

  void take(const Step& step) {
    if (!is_decided() && run_.allows(step) && run_.apply(step)) steps_.push_back(step);
  }

  void take(const Move& move) {
    if (is_on_link(move.kind)) return take_on_link(move);
    Step step{move.kind, move.node};
    if (is_action(move.kind)) {
      step.position = explorer::call_of(move.input).action;
      step.argument = explorer::call_of(move.input).argument;
    } else if (explorer::kind_of(move.input) == InputKind::peer_down) {
      step.peer = explorer::peer_of(move.input);
    }
    take(step.with(move.choices));
  }

  [[nodiscard]] std::optional<std::vector<Step>> steps() && {
    return is_decided() ? std::optional{std::move(steps_)} : std::nullopt;
  }

 private:
  [[nodiscard]] bool is_decided() const {
    return run_.violation(property_) != nullptr ||
           std::ranges::count(run_.reached(), property_) > 0;
  }

  void take_on_link(const Move& move) {
    const Envelope& wanted = parts_.envelope(move.input);
    const World& world = run_.world();
    std::vector<std::uint32_t> positions;
    std::uint32_t length = 0;
    for (const Envelope& it : world.inbox(move.node)) {
      if (it.from.node != wanted.from.node) continue;
      if (it.from == wanted.from && std::is_eq(it.message->compare(*wanted.message)))
        positions.push_back(length);
      ++length;
    }
    if (positions.empty()) return;
    const auto take_at = [&](StepKind kind, std::uint32_t position) {
      take(Step{kind, move.node, Peer{wanted.from.node}, position, 0, move.choices});
    };
    const StepRule::Place place = rule_of(move.kind).place;
    if (!world.system().keeps_order() || world.system().lossy() || place == StepRule::Place::any) {
      take_at(move.kind, positions.front());
    } else if (place == StepRule::Place::last) {
      while (length > positions.back()) take_at(move.kind, --length);
    } else {
      for (std::uint32_t ahead = 0; ahead < positions.front(); ++ahead)
        take_at(StepKind::deliver, 0);
      take_at(move.kind, 0);
    }
  }

  Monitor run_;
  const Parts& parts_;
  const std::string& property_;
  std::vector<Step> steps_;
};

}  // namespace

std::optional<std::vector<Step>> real_run(const Monitor& start, Parts& parts, const ReducedRun& run,
                                          const std::string& property) {
  Follower follower{start, parts, property};
  if (!start.begun()) follower.take(Step{StepKind::begin, {}, {}, run.start});
  for (const Move& move : needed_moves(parts, run.moves)) follower.take(move);
  return std::move(follower).steps();
}

}  // namespace ringcheck::reduced

#include "model/process.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <tuple>
#include <utility>

namespace ringcheck {
namespace {

std::string breach_of(const Process& before, const Outcome& outcome, const Input& input,
                      std::size_t slots) {
  const Reaction& reaction = outcome.reaction;
  if (reaction.entries > 1) return "it enters twice in one step";
  if (reaction.entries > 0 && outcome.after.phase != Phase::waiting) {
    return "it enters although no request is waiting";
  }
  for (const Outgoing& send : reaction.sends) {
    if (send.to.index() < slots) continue;
    return fmt::format("it sends to node {}, but the ids end at {}", send.to.index(), slots - 1);
  }
  if (input.kind == InputKind::peer_down && !outcome.after.node->knows_down(input.peer)) {
    return "knows_down() is still false after peer_down()";
  }
  // A state in which every node is joining is exempt from liveness, so only crashes may lead there.
  if (outcome.after.node->standing() == Standing::joining &&
      before.node->standing() != Standing::joining) {
    return "standing() goes back to joining; a member that is held up is frozen";
  }
  return {};
}

}  // namespace

std::strong_ordering compare(const Process& left, const Process& right) {
  const auto outside = [](const Process& it) { return std::tuple{it.up(), it.phase, it.requests}; };
  if (const auto order = outside(left) <=> outside(right); std::is_neq(order)) return order;
  return left.node == right.node ? std::strong_ordering::equal : left.node->compare(*right.node);
}

std::strong_ordering compare(const Letter& left, const Letter& right) {
  if (left.from != right.from) return left.from <=> right.from;
  return left.message->compare(*right.message);
}

Outcome react(const Process& before, const Input& input, const System& system, detail::Veil& veil) {
  Outcome outcome{{nullptr, before.phase, before.requests}, {}, false, {}};
  std::shared_ptr<AnyNode> node = before.node->clone();
  try {
    const detail::Veiled scope{veil};
    outcome.reaction = node->handle(input);
  } catch (const std::exception& error) {
    outcome.after = before;
    outcome.breach = fmt::format("its handler throws: {}", error.what());
    return outcome;
  }
  outcome.cut = !node->within_bound();

  Process& after = outcome.after;
  after.node = std::move(node);
  if (input.kind == InputKind::release) after.phase = Phase::idle;
  if (input.kind == InputKind::request) {
    after.phase = Phase::waiting;
    if (system.requests) ++after.requests;
  }
  outcome.breach = breach_of(before, outcome, input, system.slots());
  if (outcome.reaction.entries > 0) after.phase = Phase::inside;
  std::erase_if(outcome.reaction.sends,
                [&](const Outgoing& send) { return send.to.index() >= system.slots(); });
  return outcome;
}

Outcome react(const Process& before, const Input& input, const System& system, Fences fences) {
  return with_fences(fences, [&] { return react(before, input, system, *detail::veil); });
}

}  // namespace ringcheck

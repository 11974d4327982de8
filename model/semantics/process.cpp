#include "model/semantics/process.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <tuple>
#include <utility>

#include "model/semantics/contract.hpp"

namespace ringcheck {

std::strong_ordering compare(const Process& left, const Process& right) {
  const auto outside = [](const Process& it) { return std::tuple{it.up(), it.phase, it.requests}; };
  if (const auto order = outside(left) <=> outside(right); std::is_neq(order)) return order;
  return left.node == right.node ? std::strong_ordering::equal : left.node->compare(*right.node);
}

std::strong_ordering compare(const Envelope& left, const Envelope& right) {
  if (left.from != right.from) return left.from <=> right.from;
  return left.message->compare(*right.message);
}

Outcome react(const Process& before, const Input& input, const System& system,
              detail::CounterAbstraction& abstraction) {
  Outcome outcome{{nullptr, before.phase, before.requests}, {}, false, {}};
  std::shared_ptr<AnyNode> node = before.node->clone();
  try {
    const detail::AbstractionScope scope{abstraction};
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
  outcome.breach = breach_of(
      {input, after.phase, before.node->standing(), *after.node, outcome.reaction}, system.slots());
  if (outcome.reaction.entries > 0) after.phase = Phase::inside;
  std::erase_if(outcome.reaction.sends,
                [&](const Outgoing& send) { return send.to.index() >= system.slots(); });
  return outcome;
}

Outcome react(const Process& before, const Input& input, const System& system, Fences fences) {
  return with_fences(fences,
                     [&] { return react(before, input, system, *detail::active_abstraction); });
}

}  // namespace ringcheck

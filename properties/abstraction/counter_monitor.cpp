#include "properties/abstraction/counter_monitor.hpp"

#include <fmt/format.h>
#include <tuple>
#include <utility>

namespace ringcheck::order {
namespace {

/// Arbitrary bits, which no protocol's own constant is likely to have. The largest number would be.
constexpr std::uint64_t mark = 0x5bd1'e995'0000'0000;
constexpr std::uint64_t value_bits = 0xffff'ffff;

std::uint64_t with_mark(Counter /*kind*/, std::uint64_t value) { return mark | value; }
bool has_mark(std::uint64_t value) { return (value & ~value_bits) == mark; }
const char* noun_for(Counter kind) { return kind == Counter::fence ? "fence" : "timestamp"; }

}  // namespace

Process CounterMonitor::marked(const Process& process) const {
  return renamed(process, fences_, with_mark);
}

MessagePtr CounterMonitor::marked(const AnyMessage& message) const {
  return renamed(message, fences_, with_mark);
}

Process CounterMonitor::make(Peer life) {
  detail::CounterAbstraction abstraction = observing(*this);
  const AbstractionScope scope{abstraction};
  Process process = Process::make(protocol_, system_.setup(life));
  use(counters_in(process, fences_));
  throw_if_refused(abstraction);
  return process;
}

Outcome CounterMonitor::run_handler(const Process& before, const Input& input) {
  detail::CounterAbstraction abstraction = observing(*this);
  Outcome outcome;
  run_hooks([&] { outcome = react(before, input, system_, abstraction); });
  use(counters_in(outcome.after, fences_));
  const Reaction& reaction = outcome.reaction;
  for (const Outgoing& send : reaction.sends) use(counters_in(*send.message, fences_));
  for (const Ticket& ticket : reaction.served) use(Counter::timestamp, ticket.timestamp.value());
  if (reaction.fence && fences_ == Fences::counted) use(Counter::fence, reaction.fence->count());
  throw_if_refused(abstraction);
  return outcome;
}

ValueSet CounterMonitor::take_ticks() { return set_of(std::exchange(ticks_, {})); }

std::size_t CounterMonitor::check_real_step(const Process& before, Input input) {
  if (input.message) input.message = marked(*input.message);
  std::ignore = run_handler(marked(before), input);
  return std::exchange(ticks_, {}).size();
}

std::uint64_t CounterMonitor::HookObserver::increment(Counter kind, std::uint64_t value) {
  monitor.refuse(fmt::format("a hook or property calls {} on a {}, which only a handler may do",
                             kind == Counter::fence ? "next()" : "ticked()", noun_for(kind)));
  return monitor.use(kind, value) + 1;
}

std::strong_ordering CounterMonitor::compare(Counter kind, const std::uint64_t& left,
                                             const std::uint64_t& right) {
  return use(kind, left) <=> use(kind, right);
}

std::uint64_t CounterMonitor::increment(Counter kind, std::uint64_t value) {
  const std::uint64_t next = use(kind, value) + 1;
  ticks_.push_back({kind, next});
  return with_mark(kind, next);
}

std::uint64_t CounterMonitor::read(Counter kind, std::uint64_t value) {
  refuse(kind == Counter::fence ? "the protocol or a property reads a fence's count()"
                                : "the protocol or a property reads a timestamp's value()");
  return use(kind, value);
}

std::uint64_t CounterMonitor::use(Counter kind, std::uint64_t value) {
  if (has_mark(value)) return value & value_bits;
  if (value != 0) {
    refuse(fmt::format(
        "the protocol or a property makes a {} from a number other than 0, or keeps one where "
        "operator<=> does not compare it",
        noun_for(kind)));
  }
  return value;
}

void CounterMonitor::use(const std::vector<CounterValue>& counters) {
  for (const auto [kind, value] : counters) use(kind, value);
}

void CounterMonitor::refuse(std::string reason) {
  if (!refusal_) refusal_ = std::move(reason);
}

detail::CounterAbstraction CounterMonitor::observing(CounterObserver& observer) const {
  detail::CounterAbstraction abstraction;
  abstraction.hides_fences = fences_ == Fences::hidden;
  abstraction.observer = &observer;
  return abstraction;
}

void CounterMonitor::throw_if_refused(const detail::CounterAbstraction& abstraction) {
  if (refusal_) throw NoProof{*std::exchange(refusal_, std::nullopt)};
  if (abstraction.fence_read) throw AbstractionObserved{};
}

}  // namespace ringcheck::order

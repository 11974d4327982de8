#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ringcheck/detail/erased.hpp>
#include <string_view>
#include <vector>

#include "model/semantics/system.hpp"
#include "model/semantics/wait.hpp"

// The kinds of step that a system can take, each defined once as data, and a trace as a list of
// steps. The plain world and every engine interpret these rules.

namespace ringcheck {

enum class StepKind : std::uint8_t {
  request,
  release,
  timer,
  deliver,
  notice,  ///< `node` learns that `peer`, which is dead, is down.
  crash,
  restart,
  join,     ///< A spare starts.
  lose,     ///< A message whose sender has died vanishes.
  suspect,  ///< `node` is told that `peer` is down, although it is alive.
  drop,
  duplicate,  ///< A copy of a message joins the end of its link.
  action,
  fair_action,
  begin,  ///< Picks one of a model's initial states. It is the first step of all of its runs.
  strongly_fair_action,
  discard,  ///< A lossy link loses a message, which it may do any number of times.
  wait,     ///< Time passes, in a timed model. No other step takes any.
};

/// What a kind of step needs, and what it does.
struct StepRule {
  /// What offers the step: the model's list of initial states, a node's own state, a message on a
  /// link into the node, a life of another node, or the clocks.
  enum class Source : std::uint8_t { start, node, link, peer, time };
  /// A fair step that stays possible is taken in the end. The others need never be.
  enum class Role : std::uint8_t { optional, fair, fault };
  enum class Life : std::uint8_t { goes_on, ends, begins };
  /// Which message of a link that keeps its order.
  enum class Place : std::uint8_t { first, last, any };

  std::string_view verb;    ///< In a trace file.
  std::string_view clause;  ///< What the node does, in a report.
  Source source = Source::node;
  Role role = Role::fault;
  std::optional<detail::InputKind> input{};  ///< Of the handler that it runs, if any.
  unsigned Faults::* budget = nullptr;
  Life life = Life::goes_on;
  // The rest is for a step on a link.
  Place place = Place::first;
  bool needs_dead_sender = false;
  bool takes = false;   ///< The message leaves the link, unless that is persistent.
  bool copies = false;  ///< A copy of it joins the end of the link.
};

/// By `StepKind`.
inline constexpr auto step_rules = [] {
  using enum StepRule::Source;
  using enum StepRule::Role;
  using enum StepRule::Life;
  using enum StepRule::Place;
  using In = detail::InputKind;
  // clang-format off
  return std::to_array<StepRule>({
      {"request", "requests", node, optional, In::request},
      {"release", "releases", node, fair, In::release},
      {"timer", "runs its timer", node, fair, In::timer},
      {.verb = "deliver", .clause = "gets {message} from {peer}", .source = link, .role = fair,
       .input = In::message, .takes = true},
      {"notice", "learns that {peer} is down", peer, fair, In::peer_down},
      {"crash", "crashes", node, fault, {}, &Faults::crashes, ends},
      {"restart", "restarts", node, fault, In::start, &Faults::restarts, begins},
      {"join", "joins", node, fault, In::start, nullptr, begins},
      {.verb = "lose", .clause = "never gets {message} from {peer}, which has died",
       .source = link, .place = last, .needs_dead_sender = true, .takes = true},
      {"suspect", "is told, falsely, that {peer} is down", peer, fault, In::peer_down,
       &Faults::false_suspicions},
      {.verb = "drop", .clause = "never gets {message} from {peer}: the link drops it",
       .source = link, .budget = &Faults::drops, .takes = true},
      {.verb = "duplicate", .clause = "will get {message} from {peer} twice: the link copies it",
       .source = link, .budget = &Faults::duplicates, .place = any, .copies = true},
      {"do", "does {choice}", node, optional, In::action},
      {"do", "does {choice}", node, fair, In::action},
      {"begin", "the nodes begin with {choice}", start, optional},
      {"do", "does {choice}", node, fair, In::action},
      {.verb = "discard", .clause = "never gets {message} from {peer}: the link loses it",
       .source = link, .role = optional, .place = any, .takes = true},
      {"wait", "{choice}", StepRule::Source::time, optional},
  });
  // clang-format on
}();
inline constexpr std::size_t step_kinds = step_rules.size();

/// One handler run or one fault. Its order is the order in which ties between traces are broken.
struct Step {
  StepKind kind{};
  NodeId node{};
  /// Who is reported down. For a step on a link, the sender's node; its incarnation is left as is.
  Peer peer{};
  /// Which message on the link, which action or which initial state, from 0.
  std::uint32_t position = 0;
  std::int32_t argument = 0;  ///< Of an action.
  detail::Choices choices{};  ///< Of its handler. A step is possible with any.
  SharedWait wait{};

  [[nodiscard]] Step with(detail::Choices other) const {
    Step step = *this;
    step.choices = other;
    return step;
  }
  auto operator<=>(const Step&) const = default;
};

[[nodiscard]] constexpr std::size_t index_of(StepKind kind) {
  return static_cast<std::size_t>(kind);
}

/// A count for each `StepKind`.
using StepCounts = std::array<std::uint64_t, step_kinds>;

[[nodiscard]] constexpr const StepRule& rule_of(StepKind kind) {
  return step_rules[index_of(kind)];
}

/// A set of kinds of step, with the `bit` of each.
using StepKinds = std::uint32_t;
[[nodiscard]] constexpr StepKinds bit(StepKind kind) { return 1U << index_of(kind); }

template <class Test>
[[nodiscard]] constexpr StepKinds kinds_where(Test test) {
  StepKinds kinds = 0;
  for (std::size_t index = 0; index < step_kinds; ++index) {
    if (test(static_cast<StepKind>(index))) kinds |= 1U << index;
  }
  return kinds;
}

/// Visits them in order.
template <class Visit>
constexpr void for_each_kind(StepKinds kinds, const Visit& visit) {
  for (; kinds != 0; kinds &= kinds - 1) visit(static_cast<StepKind>(std::countr_zero(kinds)));
}

[[nodiscard]] constexpr bool is_fair(StepKind kind) {
  return rule_of(kind).role == StepRule::Role::fair;
}
[[nodiscard]] constexpr bool is_fault(StepKind kind) {
  return rule_of(kind).role == StepRule::Role::fault;
}
[[nodiscard]] constexpr bool is_action(StepKind kind) {
  return rule_of(kind).input == detail::InputKind::action;
}
[[nodiscard]] constexpr bool is_on_link(StepKind kind) {
  return rule_of(kind).source == StepRule::Source::link;
}
/// Whether it reports a peer as down.
[[nodiscard]] constexpr bool is_report(StepKind kind) {
  return rule_of(kind).source == StepRule::Source::peer;
}
[[nodiscard]] constexpr bool has_budget(StepKind kind) { return rule_of(kind).budget != nullptr; }

inline constexpr StepKinds fair_kinds = kinds_where(is_fair);
inline constexpr StepKinds fault_kinds = kinds_where(is_fault);
inline constexpr StepKinds link_step_kinds = kinds_where(is_on_link);
inline constexpr StepKinds budgeted_kinds = kinds_where(has_budget);

/// Those that are taken in the end even if they are only possible again and again.
[[nodiscard]] inline StepKinds strongly_fair_kinds(const detail::ProtocolDescriptor& protocol,
                                                   const System& system) {
  const bool acts = std::ranges::count(protocol.actions, detail::Action::Fairness::strong,
                                       &detail::Action::fairness) > 0;
  return (acts ? bit(StepKind::strongly_fair_action) : 0) |
         (system.lossy() ? bit(StepKind::deliver) : 0);
}

[[nodiscard]] constexpr bool within_budget(StepKind kind, const Faults& used,
                                           const Faults& allowed) {
  const auto budget = rule_of(kind).budget;
  return budget == nullptr || used.*budget < allowed.*budget;
}

constexpr void spend(Faults& used, StepKind kind) {
  if (has_budget(kind)) ++(used.*rule_of(kind).budget);
}

/// A run from the start of a system.
struct Trace {
  System system;
  std::vector<Step> steps;
  /// If set, the steps from this index on lead back to the state before it and repeat for ever.
  std::optional<std::size_t> loop_start{};

  bool operator==(const Trace&) const = default;
};

}  // namespace ringcheck

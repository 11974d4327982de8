#include "checker/check/check.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <future>
#include <map>

#include "checker/check/counterexamples.hpp"
#include "checker/simulation/simulator.hpp"
#include "model/support/text.hpp"
#include "properties/mutex/built_in.hpp"

namespace ringcheck {
namespace {

using Clock = Cutoff::Clock;
using Kind = Property::Kind;

constexpr std::uint64_t lockstep_steps = 10'000;
constexpr std::uint64_t fence_sample_steps = 2'000;

template <class Item>
bool has(const std::vector<Item>& items, std::string_view name) {
  return std::ranges::count(items, name, &Item::name) > 0;
}

/// Results that say more come first.
auto precedence(const PropertyResult& result, bool search_was_complete) {
  constexpr std::array order{Verdict::violated,       Verdict::proved,
                             Verdict::holds,          Verdict::holds_within_bound,
                             Verdict::holds_to_depth, Verdict::holds_on_samples,
                             Verdict::unknown,        Verdict::not_exercised};
  auto position = 2 * (std::ranges::find(order, result.verdict) - order.begin());
  // If no run at all exercises a property, a proof of it is vacuous.
  const bool vacuous = result.verdict == Verdict::not_exercised &&
                       result.engine == EngineId::explorer && search_was_complete;
  if (vacuous || (result.trace && result.verdict == Verdict::unknown)) position = 1;
  return std::pair{position, result.trace ? result.trace->steps.size() : 0};
}

/// Gathers the results of several engines into one `Check`.
class Merger {
 public:
  Merger(const ProtocolDescriptor& protocol, const Task& task)
      : protocol_(protocol),
        task_(task),
        properties_(properties_of(protocol)),
        check_{protocol.name, task.system} {}

  void add(EngineResult result) {
    std::ranges::move(result.properties, std::back_inserter(check_.properties));
    std::ranges::move(result.unproved, std::back_inserter(check_.unproved));
    for (NotChecked& left : result.not_checked) {
      // The first reason stands, but for that of the random runs which take the explorer's place.
      if (result.sampling) not_checked_.erase(left.name);
      not_checked_.try_emplace(left.name, std::move(left.reason));
    }
    if (!check_.exploration) {
      check_.exploration = std::move(result.exploration);
      check_.sampling = result.sampling;
    }
    if (!discrepancy_) discrepancy_ = std::move(result.discrepancy);
  }

  [[nodiscard]] bool has_verdict(const Property& property) const {
    return has(check_.properties, property.name);
  }

  Check finish() && {
    const auto place = [&](const std::string& name) {
      return std::ranges::find(properties_, name, &Property::name);
    };
    std::ranges::stable_sort(check_.properties, {}, [&](const auto& it) { return place(it.name); });
    for (const Property& property : properties_) {
      if (has_verdict(property) || !task_.asks_for(property) || property.kind == Kind::contract)
        continue;
      const Property::Reason inapplicable = property.why_inapplicable(protocol_, task_.system);
      const auto given = not_checked_.find(property.name);
      check_.not_checked.push_back(
          {property.name,
           given != not_checked_.end() ? given->second : inapplicable.value_or("the solver is off"),
           !inapplicable});
    }
    describe_protocol();
    if (const auto reason = why_untrusted()) {
      withdraw_passes();
      give_up("No pass can be trusted: " + *reason);
    } else if (const auto nothing = why_nothing_shown()) {
      give_up("Nothing was shown: " + *nothing);
    }
    check_.annotated_traces = annotate_counterexamples(protocol_, check_.summary());
    std::ranges::stable_sort(check_.annotated_traces, {}, [&](const AnnotatedTrace& annotated) {
      auto first = properties_.end();
      for (const Violation& it : annotated.violations) first = std::min(first, place(it.property));
      return first;
    });
    check_.seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    return std::move(check_);
  }

 private:
  void describe_protocol() {
    std::vector<std::string>& hooks = check_.step_hooks.emplace();
    for (const auto& [present, name] : {std::pair{protocol_.has_start, "start"},
                                        {protocol_.has_timer, "timer"},
                                        {protocol_.recovers, "peer_down"},
                                        {protocol_.has_bound, "within_bound"}}) {
      if (present) hooks.emplace_back(name);
    }
    for (const auto& [name, essential] : protocol_.private_hooks) {
      if (essential) continue;
      check_.warnings.push_back(fmt::format(
          "{} is not public, so it was not used; make it public if it is meant as a hook.", name));
    }
    if (protocol_.opaque_fields.empty()) return;
    check_.warnings.push_back(fmt::format(
        "The checker cannot read the field {}. Reports do not show it, and only its own "
        "operator<=> tells its values apart, so that has to compare every member. Give the type "
        "RINGCHECK_FIELDS if it is yours.",
        listed(protocol_.opaque_fields, " or ")));
  }

  /// A counterexample has been replayed, so it stands, and the engine that passed is wrong.
  [[nodiscard]] std::optional<std::string> contradiction() const {
    for (const PropertyResult& refutation : check_.properties) {
      if (refutation.verdict != Verdict::violated || !refutation.trace) continue;
      const std::size_t steps = refutation.trace->steps.size() - task_.prefix.size();
      for (const PropertyResult& claim : check_.properties) {
        if (claim.name != refutation.name || !is_pass(claim.verdict)) continue;
        if (claim.verdict == Verdict::holds_on_samples) continue;
        if (claim.verdict == Verdict::holds_to_depth && !check_.exploration->covers(steps))
          continue;
        return fmt::format("{} says '{}' of {}, but {} has a run that violates it",
                           name_of(claim.engine), name_of(claim.verdict), claim.name,
                           name_of(refutation.engine));
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> why_untrusted() const {
    if (auto reason = why_unchecked_hooks(protocol_)) return reason;
    for (const PropertyResult& result : check_.properties) {
      if (result.verdict != Verdict::unknown ||
          property_named(result.name, protocol_).kind != Kind::contract)
        continue;
      return "a hook throws, so what follows that step was not checked";
    }
    const std::optional<std::string> found = discrepancy_ ? discrepancy_ : contradiction();
    if (!found) return std::nullopt;
    const auto& suspects = protocol_.opaque_fields;
    return fmt::format(
        "{}. Most likely an operator<=> skips a member{}, so that different states count as one. "
        "Otherwise the protocol reads a global, or its copies share something through a pointer",
        *found, suspects.empty() ? "" : ", such as that of the field " + listed(suspects, " or "));
  }

  void give_up(const std::string& reason) {
    check_.inconclusive = true;
    check_.warnings.push_back(reason + ".");
  }

  void withdraw_passes() {
    for (PropertyResult& result : check_.properties) {
      if (!is_pass(result.verdict)) continue;
      result = {result.name, result.engine, Verdict::unknown,
                "withdrawn, as no pass can be trusted"};
    }
  }

  [[nodiscard]] std::optional<std::string> why_nothing_shown() const {
    if (check_.status() != Status::passed) return std::nullopt;
    const Coverage& coverage =
        check_.exploration ? check_.exploration->coverage : check_.sampling.value().coverage;
    const bool stepped = coverage.step_count() > 0 || !task_.prefix.empty();
    if (coverage.cut == 0) {
      const auto summary = check_.summary();
      const bool proved =
          std::ranges::count(summary, Verdict::proved, &PropertyResult::verdict) > 0;
      if (stepped || proved) return std::nullopt;
      return "no step was taken; allow some requests and some depth";
    }
    // A protocol with properties of its own need not be about entering at all.
    const bool own = std::ranges::any_of(
        properties_, [&](const Property& it) { return it.test && has_verdict(it); });
    if (stepped && (own || coverage.has(Situation::entry))) return std::nullopt;
    return fmt::format(
        "within_bound() cut {}; it must be true in the states to be checked",
        stepped ? "steps, and nobody entered in those that were left" : "every step");
  }

  const ProtocolDescriptor& protocol_;
  const Task& task_;
  std::vector<Property> properties_;
  Check check_;
  std::map<std::string, std::string> not_checked_;
  std::optional<std::string> discrepancy_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

std::vector<PropertyResult> Check::summary() const {
  const bool complete = exploration && exploration->complete();
  std::vector<PropertyResult> best;
  for (const PropertyResult& result : properties) {
    const auto rival = std::ranges::find(best, result.name, &PropertyResult::name);
    if (rival == best.end()) {
      best.push_back(result);
    } else if (precedence(result, complete) < precedence(*rival, complete)) {
      *rival = result;
    }
  }
  return best;
}

std::optional<Ending> Check::cut_short_by() const {
  const Ending ending = exploration ? exploration->ending
                        : sampling  ? sampling->ending
                                    : Ending::exhausted;
  return ending >= Ending::memory ? std::optional{ending} : std::nullopt;
}

Status Check::status(const std::vector<std::string>& named) const {
  const auto any_is = [&](Verdict verdict) {
    return std::ranges::count(properties, verdict, &PropertyResult::verdict) > 0;
  };
  if (any_is(Verdict::violated)) return Status::violated;
  const bool idle = std::ranges::any_of(summary(), [&](const PropertyResult& result) {
    return result.verdict == Verdict::not_exercised && std::ranges::count(named, result.name) > 0;
  });
  const bool skipped = std::ranges::any_of(not_checked, [&](const NotChecked& left) {
    return left.applies && std::ranges::count(named, left.name) > 0;
  });
  return idle || skipped || inconclusive || cut_short_by() || any_is(Verdict::unknown)
             ? Status::inconclusive
             : Status::passed;
}

Check check(const ProtocolDescriptor& protocol, Task task, const CheckEngines& engines) {
  task.lockstep_steps = lockstep_steps;
  Merger merger{protocol, task};
  Task for_solver = task;
  if (engines.solver_deadline) for_solver.cutoff.deadline = engines.solver_deadline;
  // Under a deadline, whichever went first could leave the other no time.
  const bool beside = engines.solver && (engines.side_by_side || task.cutoff.deadline);
  std::future<EngineResult> solving = std::async(
      beside ? std::launch::async : std::launch::deferred,
      [&] { return engines.solver ? engines.solver(protocol, for_solver) : EngineResult{}; });
  // On one thread the solver goes first, because its work is bounded and the explorer's is not.
  if (!beside) solving.wait();
  // The explorer fills what it is given, and the solver stops when the process reaches the limit.
  if (auto& memory = task.cutoff.max_memory; memory && beside) {
    *memory -= std::min<std::uint64_t>(*memory / 8, 64 << 20);
  }
  merger.add(engines.explorer(protocol, task));

  // The explorer hides fences when requests are unlimited, so random runs look at them instead.
  const Property& fences =
      *std::ranges::find(built_in_properties(), Kind::fence_order, &Property::kind);
  if (task.properties.empty() && !task.system.requests && !merger.has_verdict(fences)) {
    Task for_fences = for_solver;
    for_fences.properties = {fences.name};
    merger.add(Simulator{fence_sample_steps}(protocol, for_fences));
  }
  merger.add(solving.get());
  return std::move(merger).finish();
}

Check check_with(const ProtocolDescriptor& protocol, const Task& task, const Engine& engine) {
  Merger merger{protocol, task};
  merger.add(engine(protocol, task));
  return std::move(merger).finish();
}

std::optional<std::string> why_unchecked_hooks(const ProtocolDescriptor& protocol) {
  std::vector<std::string> names;
  for (const auto& [name, essential] : protocol.private_hooks) {
    if (essential) names.push_back(name);
  }
  if (names.empty()) return std::nullopt;
  return fmt::format(
      "the protocol has {}, but not as public members, so they were never used. Make them public, "
      "or "
      "rename them if they are not meant as hooks",
      listed(names));
}

}  // namespace ringcheck

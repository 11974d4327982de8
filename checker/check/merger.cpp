#include "checker/check/merger.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "checker/check/counterexamples.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"

namespace ringcheck {

Merger::Merger(const ProtocolDescriptor& protocol, const Task& task)
    : protocol_(protocol),
      task_(task),
      properties_(properties_of(protocol)),
      check_{protocol.name, task.system} {}

void Merger::add(EngineResult result) {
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
  if (check_.exploration || check_.sampling) {
    coverage_ = check_.exploration ? check_.exploration->coverage : check_.sampling->coverage;
  }
  if (result.coverage) coverage_ += *result.coverage;
  if (result.states_exact) check_.states_exact = std::move(result.states_exact);
  if (!discrepancy_) discrepancy_ = std::move(result.discrepancy);
}

void Merger::add_beyond_depth(const PropertyResult& violation) {
  if (!discrepancy_) discrepancy_ = contradiction(violation);
  check_.warnings.push_back(
      fmt::format("{} is violated beyond the depth of {}, by a run of {}: {}. Leave out --depth to "
                  "see that run.",
                  violation.name, task_.depth.value(),
                  count_of(violation.trace.value().steps.size(), "step"), violation.note));
}

Check Merger::finish() && {
  const auto place = [&](const std::string& name) {
    return std::ranges::find(properties_, name, &Property::name);
  };
  std::ranges::stable_sort(check_.properties, {}, [&](const auto& it) { return place(it.name); });
  list_not_checked();
  describe_protocol();
  qualify_liveness();
  const std::optional<std::string> untrusted = why_untrusted();
  const std::optional<std::string> nothing = untrusted ? std::nullopt : why_nothing_shown();
  check_.inconclusive = untrusted || nothing;
  if (untrusted) check_.warnings.push_back("No pass can be trusted: " + *untrusted + ".");
  if (nothing) check_.warnings.push_back("Nothing was shown: " + *nothing + ".");
  for (PropertyResult& result : check_.properties) {
    if (!untrusted || !is_pass(result.verdict)) continue;
    result = {result.name, result.engine, Verdict::unknown, "withdrawn, as no pass can be trusted"};
  }
  check_.annotated_traces = annotate_counterexamples(protocol_, check_.summary());
  std::ranges::stable_sort(check_.annotated_traces, {}, [&](const AnnotatedTrace& annotated) {
    auto first = properties_.end();
    for (const Violation& it : annotated.violations) first = std::min(first, place(it.property));
    return first;
  });
  check_.seconds = std::chrono::duration<double>(Cutoff::Clock::now() - start_).count();
  return std::move(check_);
}

bool Merger::has_verdict(const Property& property) const {
  return std::ranges::count(check_.properties, property.name, &PropertyResult::name) > 0;
}

void Merger::list_not_checked() {
  for (const Property& property : properties_) {
    if (has_verdict(property) || !task_.asks_for(property) ||
        property.kind == Property::Kind::contract)
      continue;
    const Property::Reason inapplicable = property.why_inapplicable(protocol_, task_.system);
    not_checked_.try_emplace(property.name, inapplicable.value_or("the solver is off"));
    check_.not_checked.push_back({property.name, not_checked_.at(property.name), !inapplicable});
  }
}

void Merger::describe_protocol() {
  check_.has_lock = protocol_.has_lock;
  std::vector<std::string>& hooks = check_.step_hooks.emplace();
  for (const auto& [present, name] :
       {std::pair{protocol_.has_start, "start"},
        {protocol_.has_timer, "timer"},
        {protocol_.recovers, "peer_down"},
        {protocol_.has_bound || protocol_.state_bound, "within_bound"}}) {
    if (present) hooks.emplace_back(name);
  }
  for (const detail::Action& action : protocol_.actions)
    check_.actions.push_back(action.name + (action.fair ? " (fair)" : ""));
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

void Merger::qualify_liveness() {
  for (PropertyResult& result : check_.properties) {
    if (!is_pass(result.verdict)) continue;
    const auto add = [&](const std::string& clause) {
      result.note += (result.note.empty() ? "" : "; ") + clause;
    };
    const Property::Kind kind = property_named(result.name, protocol_).kind;
    if (kind != Property::Kind::starvation && kind != Property::Kind::leads_to) continue;
    if (task_.system.requests && result.verdict != Verdict::proved) {
      add(fmt::format(
          "with {} each, a waiter's rivals run out of requests, so this cannot see a protocol that "
          "always prefers them, such as a last-in-first-out queue; that takes --requests unlimited",
          count_of(*task_.system.requests, "request")));
    }
    if (task_.system.persistent)
      add("this assumes that every message is delivered in the end, and again and again");
  }
}

/// A counterexample has been replayed, so it stands, and the engine that passed is wrong.
std::optional<std::string> Merger::contradiction(const PropertyResult& refutation) const {
  if (refutation.verdict != Verdict::violated || !refutation.trace) return std::nullopt;
  const Trace& trace = *refutation.trace;
  const auto covers = [&](const PropertyResult& claim) {
    if (claim.verdict == Verdict::proved) return true;
    if (!is_pass(claim.verdict) || claim.verdict == Verdict::holds_on_samples) return false;
    return trace.system == task_.system &&
           (claim.verdict != Verdict::holds_to_depth ||
            check_.exploration->covers(trace.steps.size() - task_.prefix.size()));
  };
  for (const PropertyResult& claim : check_.properties) {
    if (claim.name != refutation.name || !covers(claim)) continue;
    return fmt::format("{} says '{}' of {}, but {} has a run that violates it",
                       name_of(claim.engine), name_of(claim.verdict), claim.name,
                       name_of(refutation.engine));
  }
  return std::nullopt;
}

std::optional<std::string> Merger::why_untrusted() const {
  if (auto reason = why_unchecked_hooks(protocol_)) return reason;
  std::optional<std::string> found = discrepancy_;
  for (const PropertyResult& result : check_.properties) {
    if (result.verdict == Verdict::unknown && result.trace &&
        property_named(result.name, protocol_).kind == Property::Kind::contract) {
      return "a hook throws, so what follows that step was not checked";
    }
    if (!found) found = contradiction(result);
  }
  if (!found) return std::nullopt;
  const auto& suspects = protocol_.opaque_fields;
  return fmt::format(
      "{}. Most likely an operator<=> skips a member{}, so that different states count as one. "
      "Otherwise the protocol reads a global, or its copies share something through a pointer",
      *found, suspects.empty() ? "" : ", such as that of the field " + listed(suspects, " or "));
}

std::optional<std::string> Merger::why_nothing_shown() const {
  if (check_.status() != Status::passed) return std::nullopt;
  if (!protocol_.has_lock && check_.properties.empty()) {
    return protocol_.conditions.empty()
               ? "the model has no property; add one, or request() and release() if it is a lock"
               : "none of the model's properties was checked";
  }
  const bool stepped = coverage_.step_count() > 0 || !task_.prefix.empty();
  if (coverage_.cut == 0) {
    const bool proved =
        std::ranges::count(check_.summary(), Verdict::proved, &PropertyResult::verdict) > 0;
    if (stepped || proved) return std::nullopt;
    return protocol_.has_lock
               ? "no step was taken; allow some requests and some depth"
               : "no step was taken; allow some depth, and give the model an action or a start() "
                 "that sends";
  }
  // A protocol with properties of its own need not be about entering at all.
  const bool own = std::ranges::any_of(
      properties_, [&](const Property& it) { return it.own != nullptr && has_verdict(it); });
  if (stepped && (own || coverage_.has(Situation::entry))) return std::nullopt;
  return fmt::format("within_bound() cut {}; it must be true in the states to be checked",
                     stepped ? "steps, and nobody entered in those that were left" : "every step");
}

}  // namespace ringcheck

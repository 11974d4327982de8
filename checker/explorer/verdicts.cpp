#include "checker/explorer/verdicts.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "checker/explorer/cycles.hpp"
#include "checker/explorer/retrace.hpp"
#include "model/semantics/budgets.hpp"
#include "properties/validation.hpp"

namespace ringcheck::explorer {
namespace {

constexpr std::array path_properties{property::starvation_freedom, property::bounded_overtaking,
                                     property::message_cost, property::fence_order};

template <class Names>
bool among(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

Verdicts::Verdicts(const Monitor& start, const ExploreOptions& options, Space& space)
    : start_(start),
      options_(options),
      space_(space),
      protocol_(start.world().protocol()),
      claims_(protocol_.claims(options.system.slots())),
      probe_names_(state_properties.begin(), state_properties.end()) {
  for (const detail::Condition& condition : protocol_.conditions) {
    probe_names_.push_back(condition.name);
  }
}

bool Verdicts::asked_for(std::string_view name) const {
  return options_.properties.empty() || among(options_.properties, name);
}

std::optional<std::string> Verdicts::why_left_out(std::string_view name) const {
  if (auto reason = why_inapplicable(name, protocol_, options_.system)) return reason;
  if (among(path_properties, name) && space_.ranks.size() > 1) {
    return "it needs the whole graph in one process";
  }
  if (name == property::fence_order && space_.tables.fences() == Fences::hidden) {
    return "rising fences never close a space; limit the requests";
  }
  return std::nullopt;
}

bool Verdicts::needed(std::string_view name) const {
  if (name == property::handler_contract) return true;
  const bool premise = name == property::deadlock_freedom || name == property::bounded_overtaking;
  return !why_left_out(name) &&
         (asked_for(name) || (premise && needed(property::starvation_freedom)));
}

Agenda Verdicts::agenda() const {
  const auto is_needed = [&](std::string_view name) { return needed(name); };
  Agenda agenda{
      {}, std::ranges::any_of(path_properties, is_needed), needed(property::bounded_overtaking)};
  agenda.open_ended =
      std::ranges::any_of(path_properties, [&](std::string_view name) { return asked_for(name); });
  for (const std::string& name : probe_names_) agenda.probes.push_back(needed(name));
  return agenda;
}

void Verdicts::conclude(const Survey& survey, Exploration& exploration) {
  survey_ = &survey;
  start_passes();
  for (const std::string& name : property_names(protocol_)) {
    if (name == property::bounded_wait || !asked_for(name)) continue;
    std::optional<std::string> reason = why_left_out(name);
    if (!reason) {
      const PropertyResult& result = result_of(name);
      const bool underivable = name == property::starvation_freedom && !claims_.overtaking &&
                               !whole_graph() && result.verdict == Verdict::not_exercised;
      if (underivable) {
        reason = "the graph is cut, and no bound on overtaking is claimed to derive it from";
      } else {
        exploration.properties.push_back(result);
      }
    }
    if (reason) exploration.not_checked.push_back({name, *reason});
  }
  const auto premise =
      std::ranges::find(results_, property::bounded_overtaking, &PropertyResult::name);
  if (premise != results_.end() && premise->verdict == Verdict::violated &&
      !asked_for(premise->name)) {
    exploration.properties.push_back(*premise);
  }
  const PropertyResult& contract = result_of(property::handler_contract);
  if (contract.verdict == Verdict::violated) exploration.properties.push_back(contract);
}

const PropertyResult& Verdicts::result_of(std::string_view name) {
  const auto known = std::ranges::find(results_, name, &PropertyResult::name);
  return known != results_.end() ? *known : results_.emplace_back(decide(name));
}

PropertyResult Verdicts::decide(std::string_view name) {
  PropertyResult result{std::string{name}};
  if (name == property::bounded_overtaking) result.bound = claims_.overtaking;
  if (name == property::message_cost) result.bound = claims_.messages_per_request;
  const auto probe =
      static_cast<std::size_t>(std::ranges::find(probe_names_, name) - probe_names_.begin());

  if (const Violation* early = start_.violation(name)) {
    const auto steps = std::span{options_.prefix}.first(early->steps);
    result.verdict = Verdict::violated;
    result.note = early->detail;
    result.trace = Trace{options_.system, {steps.begin(), steps.end()}};
  } else if (probe == probe_names_.size()) {
    decide_on_paths(result);
  } else if (is_goal(probe, protocol_)) {
    decide_goal(result, survey_->witnesses[probe]);
  } else if (const std::optional<Witness>& witness = survey_->witnesses[probe]) {
    convict(result, steps_to(space_, *witness, probe));
  } else {
    acquit(result);
  }
  return result;
}

Measure Verdicts::pass_over_graph(std::string_view name) const {
  GraphView graph{space_, options_};
  if (name == property::starvation_freedom)
    return {find_starvation(graph, options_.system.slots())};
  if (name == property::bounded_overtaking) {
    return measure_overtaking(graph, start_, space_.tables, claims_.overtaking.value());
  }
  if (name == property::message_cost) {
    return measure_cost(graph, start_, claims_.messages_per_request.value());
  }
  return {find_falling_fence(graph, start_, space_.tables)};
}

void Verdicts::start_passes() {
  std::vector<const std::future<Measure>*> due;
  for (const std::string_view name : path_properties) {
    passes_[name] = std::async(std::launch::deferred, &Verdicts::pass_over_graph, this, name);
    if (!asked_for(name) || why_left_out(name) || start_.violation(name) != nullptr) continue;
    if (name == property::starvation_freedom &&
        result_of(property::deadlock_freedom).verdict == Verdict::violated)
      continue;
    due.push_back(&passes_[name]);
  }
  space_.crew.for_each(due.size(), [&](unsigned /*member*/, std::size_t at) { due[at]->wait(); });
}

void Verdicts::decide_on_paths(PropertyResult& result) try {
  if (result.name == property::starvation_freedom) return decide_starvation(result);
  const Measure measure = passes_.at(result.name).get();
  if (const std::optional<Lasso>& lasso = measure.violation) {
    return convict(result, steps_along(space_, lasso->path), lasso->loop_start);
  }
  acquit(result);
  if (result.bound && result.verdict != Verdict::not_exercised) result.worst = measure.worst;
} catch (const CalledOff& stop) {
  result.note = stop.why == Ending::timeout ? "time ran out before all paths were checked"
                                            : "interrupted before all paths were checked";
} catch (const std::bad_alloc&) {
  result.note = "memory ran out before all paths were checked";
}

void Verdicts::decide_starvation(PropertyResult& result) {
  // Requests are not fair, so a run may stay in a deadlock for ever.
  const PropertyResult& deadlock = result_of(property::deadlock_freedom);
  if (deadlock.verdict == Verdict::violated) {
    result = {result.name,   result.engine,  deadlock.verdict,
              deadlock.note, deadlock.trace, deadlock.name};
    return;
  }
  if (const std::optional<Lasso> lasso = passes_.at(result.name).get().violation) {
    return convict(result, steps_along(space_, lasso->path), lasso->loop_start);
  }
  acquit(result);
  if (whole_graph() || result.verdict == Verdict::not_exercised) return;

  // A cut graph may have no cycles at all, and then violation no bad one shows nothing.
  if (!claims_.overtaking) {
    result.verdict = Verdict::not_exercised;
    return;
  }
  const PropertyResult& overtaking = result_of(property::bounded_overtaking);
  if (overtaking.verdict == Verdict::violated) {
    // A waiter that is overtaken too often may yet be served.
    result.verdict = Verdict::unknown;
    result.note =
        "the graph is cut, and bounded-overtaking, from which it would follow, is violated";
  } else if (overtaking.verdict != result.verdict) {
    result.verdict = overtaking.verdict;
    result.note = overtaking.note;
  } else {
    result.note = "derived from deadlock-freedom and bounded-overtaking, since the graph is cut";
  }
}

void Verdicts::decide_goal(PropertyResult& result, const std::optional<Witness>& witness) const {
  if (witness || among(start_.reached(), result.name)) {
    result.verdict = Verdict::holds;
    result.note = fmt::format("reached within {} steps",
                              options_.prefix.size() + (witness ? witness->depth : 0));
  } else if (whole_graph()) {
    result.verdict = Verdict::violated;
    result.note = "no state makes it true";
  } else {
    result.note = "no state so far makes it true, but the search was cut";
  }
}

void Verdicts::convict(PropertyResult& result, std::vector<Step> steps,
                       std::optional<std::size_t> loop_start) const {
  steps.insert(steps.begin(), options_.prefix.begin(), options_.prefix.end());
  if (loop_start) *loop_start += options_.prefix.size();
  result.trace = Trace{options_.system, std::move(steps), loop_start};
  const Validation validation = validate_trace(protocol_, *result.trace);
  const Violation* const violation = validation.violation(result.name);
  if (validation.stuck_at || violation == nullptr) {
    throw UnsoundProtocol(fmt::format(
        "a run that broke {} does not do so when it is run again; handlers and hooks may read "
        "only their node and arguments, and operator<=> has to compare every member",
        result.name));
  }
  result.verdict = Verdict::violated;
  result.note = violation->detail;
}

void Verdicts::acquit(PropertyResult& result) const {
  if (survey_->ending == Ending::memory && space_.ranks.size() > 1) {
    result.note = "a rank ran out of memory";
  } else if (std::optional<std::string> reason = why_not_exercised(result.name)) {
    result.verdict = Verdict::not_exercised;
    result.note = std::move(*reason);
  } else if (survey_->ending != Ending::exhausted) {
    result.verdict = Verdict::holds_to_depth;
  } else {
    result.verdict = whole_graph() ? Verdict::holds : Verdict::holds_within_bound;
  }
}

std::optional<std::string> Verdicts::why_not_exercised(std::string_view name) const {
  const auto missed = [&](std::uint32_t sight) { return (survey_->seen & sight) == 0; };
  const auto never = [&](std::uint32_t trait) { return (survey_->tally.traits & trait) == 0; };
  Tally tally = survey_->tally;
  for (const Step& step : options_.prefix) ++tally.steps[static_cast<std::size_t>(step.kind)];

  const bool about_entries = name == property::mutual_exclusion || name == property::fence_order;
  const bool about_waits = name == property::deadlock_freedom ||
                           name == property::starvation_freedom ||
                           name == property::bounded_overtaking;
  if (about_entries && missed(seen::holder)) return "nobody entered";
  if (about_waits && missed(seen::waiter)) return "nobody waited";
  if (name == property::single_token && missed(seen::token)) return "there never was a token";
  if (name == property::bounded_overtaking && missed(seen::registered)) {
    return "no waiting request was registered";
  }
  if (name == property::request_order && never(trait::serves)) return "nothing was granted";
  if (name == property::fence_order && never(trait::fenced)) return "no entry had a fence";
  if (name == property::message_cost && missed(seen::holder | seen::waiter)) {
    return "nobody made a request";
  }
  return idle_fault(options_.system, tally.steps, tally.reordered);
}

bool Verdicts::whole_graph() const {
  return survey_->ending == Ending::exhausted && survey_->tally.cut == 0;
}

}  // namespace ringcheck::explorer

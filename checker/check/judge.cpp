#include "checker/check/judge.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <ranges>

#include "checker/check/trust.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"

namespace ringcheck {
namespace {

using Kind = Property::Kind;
using Runs = Scope::Runs;

void add_clause(std::string& note, std::string_view clause) {
  note += fmt::format("{}{}", note.empty() ? "" : "; ", clause);
}

std::string requests_text(std::optional<unsigned> requests) {
  return requests ? count_of(*requests, "request") + " each" : "unlimited requests";
}

/// One piece of evidence, with the verdict that it would give by itself.
struct Graded {
  const Evidence* evidence;
  PropertyResult result;
  bool answers = false;  ///< Its scope is all that was asked for.
  bool settles = false;  ///< No other search could say more.
  /// It would pass, but only abstract runs are known to exercise it.
  bool lacks_real_exercise = false;

  [[nodiscard]] bool passes() const { return is_pass(result.verdict); }
  /// A bound on a clock keeps every loop from closing, so a search within it can miss starvation.
  [[nodiscard]] bool clears_doubts_of(const Property& property) const {
    return settles && !(property.kind == Kind::starvation && passes() && evidence->scope.bounded());
  }
  /// Those that say more come first.
  [[nodiscard]] auto rank() const {
    const Scope& scope = evidence->scope;
    // A search reaches a depth, and samples have their number.
    const std::uint64_t extent =
        result.verdict == Verdict::holds_on_samples ? result.traces.value_or(0) : scope.depth;
    return std::tuple{!answers, result.verdict, result.trace ? result.trace->steps.size() : 0,
                      scope.requests.has_value(), UINT64_MAX - extent};
  }
};

class Judge {
 public:
  Judge(const ProtocolDescriptor& protocol, const Question& question,
        std::span<const EngineResult> results)
      : protocol_(protocol),
        question_(question),
        task_(question.task),
        results_(results),
        properties_(properties_of(protocol)),
        untrusted_(why_untrusted(protocol, task_, results)),
        check_{protocol.name, task_.system} {
    check_.has_lock = protocol.has_lock;
    for (const EngineResult& result : results) take_figures(result);
    if (check_.exploration || check_.zones) check_.sampling.reset();
    if (check_.system != task_.system) check_.states_exact.reset();
  }

  Judgement run() && {
    for (const Property& property : properties_) {
      if (!task_.asks_for(property)) continue;
      if (const Property::Reason reason = property.why_inapplicable(protocol_, task_.system)) {
        check_.not_checked.push_back({property.name, *reason});
      } else {
        decide(property);
      }
    }
    if (unanswered_.empty() && check_.stopped_by != Ending::interrupt) check_.stopped_by.reset();
    if (untrusted_) {
      withhold_pass("No pass can be trusted: " + *untrusted_);
    } else if (const auto nothing = why_nothing_shown()) {
      withhold_pass("Nothing was shown: " + *nothing);
    }
    return {std::move(check_), std::move(unanswered_), std::move(improvable_),
            std::move(worth_sampling_)};
  }

 private:
  void take_figures(const EngineResult& result) {
    std::optional<Ending> ending = ending_for(result.stopped_by);
    if (result.exploration) {
      check_.exploration = result.exploration;
      check_.system.requests = result.exploration->requests;
      ending = std::max(ending, std::optional{result.exploration->ending});
    }
    if (result.sampling) {
      check_.sampling = result.sampling;
      ending = std::max(ending, std::optional{result.sampling->ending});
      samples_cut_short_ = result.sampling->ending != Ending::exhausted;
    }
    if (ending >= Ending::memory) check_.stopped_by = std::max(check_.stopped_by, ending);
    if (result.states_exact) check_.states_exact = result.states_exact;
    if (result.reduction) check_.reduction = result.reduction;
    if (result.zones) check_.zones = result.zones;
    for (const Evidence& it : result.evidence) {
      if (it.scope.coverage) {
        coverage_ = coverage_.value_or(Coverage{}) += *it.scope.coverage;
        real_coverage_ += check_.all_coverage.emplace_back(it.scope.real_coverage());
      }
      violated_ |= it.finding == Finding::violation && task_.asks_for(property_named(it.name));
    }
  }

  [[nodiscard]] const Property& property_named(const std::string& name) const {
    return *std::ranges::find(properties_, name, &Property::name);
  }

  /// A deadlock is evidence of starvation too.
  [[nodiscard]] std::vector<const Evidence*> evidence_on(const Property& property) const {
    std::vector<const Evidence*> found;
    for (const EngineResult& result : results_) {
      for (const Evidence& it : result.evidence) {
        if (it.name == property.name ||
            (property.kind == Kind::starvation && it.finding == Finding::violation &&
             property_named(it.name).implies_starvation)) {
          found.push_back(&it);
        }
      }
    }
    return found;
  }

  [[nodiscard]] bool has_all_requests(const Scope& scope) const {
    return !scope.requests || scope.requests == task_.system.requests;
  }

  [[nodiscard]] bool answers(const Property& property, const Scope& scope) const {
    if (!has_all_requests(scope)) return false;
    if (scope.runs == Runs::sampled) {
      // For a wait they stand in for a search that cannot close, not for one that was stopped.
      return question_.samples_suffice ? !samples_cut_short_
                                       : property.kind == Kind::wait_bound && !check_.stopped_by;
    }
    return scope.runs == Runs::all || (task_.depth && scope.depth >= *task_.depth);
  }

  [[nodiscard]] Verdict pass_for(const Scope& scope) const {
    if (scope.runs == Runs::sampled) return Verdict::holds_on_samples;
    if (scope.runs == Runs::to_depth) return Verdict::holds_to_depth;
    if (scope.bounded()) return Verdict::holds_within_bound;
    // Under a heading with fewer requests, `holds` would say too little.
    return !scope.requests && (scope.abstract || check_.system.requests) ? Verdict::proved
                                                                         : Verdict::holds;
  }

  [[nodiscard]] Graded grade(const Property& property, const Evidence& evidence) const {
    const Scope& scope = evidence.scope;
    Graded graded{&evidence,
                  {.name = property.name,
                   .engine = evidence.engine,
                   .note = evidence.note,
                   .trace = evidence.trace,
                   .traces = evidence.traces,
                   .bound = property.bound_in(protocol_.claims(task_.system.slots())),
                   .step_times = evidence.step_times,
                   .witness = evidence.witness}};
    PropertyResult& result = graded.result;
    if (evidence.name != property.name) result.derived_from = evidence.name;
    if (evidence.trace) {
      graded.answers = graded.settles = true;
      result.verdict = verdict_for(evidence.finding);
      if (const auto requests = evidence.trace->system.requests; requests != check_.system.requests)
        add_clause(result.note, "found with " + requests_text(requests));
      return graded;
    }
    if (evidence.finding == Finding::doubt) return graded;

    graded.answers = answers(property, scope);
    graded.settles = graded.answers && scope.runs == Runs::all;
    // A proof cannot tell what happens, and a run that reaches a goal is only one run.
    const bool pooled = !scope.coverage || evidence.finding == Finding::reached;
    const Property::Reason unmet =
        coverage_ ? real_coverage_.why_vacuous(property.needs, task_.system) : std::nullopt;
    Property::Reason vacuous =
        pooled ? unmet : scope.coverage.value().why_vacuous(property.needs, task_.system);
    if (evidence.finding == Finding::unexercised) vacuous = evidence.note;

    if (property.kind == Kind::reachable && evidence.finding == Finding::nothing) {
      const bool never = graded.settles && !scope.bounded();
      result.verdict = never ? Verdict::violated : Verdict::unknown;
      result.note = never ? "no state makes it true"
                          : "no state so far makes it true, but the search is not complete";
    } else if (vacuous) {
      result.verdict = Verdict::not_exercised;
      result.note = std::move(*vacuous);
      graded.settles &= !pooled;
    } else if (unmet) {
      result.verdict = Verdict::unknown;
      result.note = "no run violates it, but in the real runs that were tried, " + *unmet;
      graded.answers = graded.settles = false;
      graded.lacks_real_exercise = true;
    } else if (evidence.finding == Finding::reached) {
      result.verdict = Verdict::holds;
      graded.answers = graded.settles = true;
    } else {
      result.verdict = pass_for(scope);
      result.worst = evidence.worst;
      qualify(property, scope, result.note);
    }
    if (untrusted_ && (graded.passes() || result.verdict == Verdict::violated)) {
      result = {result.name, result.engine, Verdict::unknown,
                "withdrawn, as no pass can be trusted"};
      graded.answers = graded.settles = true;
    }
    return graded;
  }

  /// Says what a pass leaves out, beyond what its verdict does.
  void qualify(const Property& property, const Scope& scope, std::string& note) const {
    if (scope.requests && scope.requests != check_.system.requests)
      add_clause(note, "with " + requests_text(scope.requests));
    if (!property.is_liveness()) return;
    if (scope.requests && scope.requests == task_.system.requests) {
      add_clause(note,
                 fmt::format("with {}, a waiter's rivals run out of requests, so this cannot see a "
                             "protocol that always prefers them, such as a last-in-first-out "
                             "queue; that takes --requests unlimited",
                             requests_text(scope.requests)));
    }
    if (task_.system.persistent)
      add_clause(note,
                 "this assumes that every message is delivered in the end, and again and again");
  }

  void decide(const Property& property) {
    const std::vector<const Evidence*> evidence = evidence_on(property);
    std::vector<Graded> all;
    for (const Evidence* it : evidence) {
      if (it->finding == Finding::no_answer) {
        check_.unproved.push_back({property.name, it->note});
      } else if (it->finding != Finding::unsupported) {
        all.push_back(grade(property, *it));
      }
    }
    const bool refuted =
        std::ranges::any_of(all, [](const Graded& it) { return it.result.trace.has_value(); });
    if (const auto reason = refuted ? std::nullopt : why_left_out(property)) {
      check_.not_checked.push_back({property.name, *reason});
      return;
    }
    const bool doubted = std::ranges::count(evidence, Finding::doubt, &Evidence::finding) > 0;
    for (Graded& it : all)
      it.answers &=
          refuted ? it.result.trace.has_value() : it.clears_doubts_of(property) || !doubted;

    const auto best = std::ranges::min_element(all, {}, &Graded::rank);
    const bool answered = best != all.end() && best->answers;
    const bool settled = std::ranges::any_of(all, &Graded::settles);
    // If the user has named properties, the contract is checked only as far as those are.
    const bool needed = property.kind == Kind::contract ? task_.properties.empty()
                                                        : !task_.why_out_of_reach(property);
    if (needed && !settled) improvable_.push_back(property.name);
    if (needed &&
        std::ranges::none_of(all, [&](const Graded& it) { return it.clears_doubts_of(property); }))
      worth_sampling_.push_back(property.name);
    if (needed && !answered) unanswered_.push_back(property.name);
    // It is listed only if it is what fails the check.
    if (property.kind == Kind::contract && !refuted &&
        (answered || !needed || check_.status() != Status::passed)) {
      return;
    }

    // Once the check has failed, what was shown so far is worth more than "unknown".
    const bool stands = answered || (violated_ && !doubted && best != all.end());
    PropertyResult verdict = stands ? best->result : open_verdict(property, evidence, all);
    if (is_pass(verdict.verdict)) verdict.worst = worst_beside(*best, all);
    check_.properties.push_back(std::move(verdict));
    for (Graded& it : all) {
      if (!stands || &it != &*best) check_.other_results.push_back(std::move(it.result));
    }
  }

  /// Why a property that was not named needs no verdict, if it does not.
  [[nodiscard]] Property::Reason why_left_out(const Property& property) const {
    if (task_.names(property)) return std::nullopt;
    if (auto reason = task_.why_out_of_reach(property)) return reason;
    return coverage_ ? coverage_->why_needless(property.needs, task_.system) : std::nullopt;
  }

  /// The worst case of a part of the runs would mislead beside a verdict on all of them.
  [[nodiscard]] static std::optional<std::uint64_t> worst_beside(const Graded& best,
                                                                 const std::vector<Graded>& all) {
    std::optional<std::uint64_t> worst;
    for (const Graded& it : all) {
      if (it.settles || !best.settles) worst = std::max(worst, it.result.worst);
    }
    return worst;
  }

  /// Says what was shown, or else why nothing was.
  [[nodiscard]] PropertyResult open_verdict(const Property& property,
                                            const std::vector<const Evidence*>& evidence,
                                            std::vector<Graded> all) {
    const auto verdict_from = [&](const Evidence& it) {
      return PropertyResult{property.name, it.engine, Verdict::unknown, it.note};
    };
    const auto doubt = std::ranges::find(evidence, Finding::doubt, &Evidence::finding);
    if (doubt != evidence.end()) return verdict_from(**doubt);
    if (!question_.samples_suffice) check_.advice = advice();
    const auto unexercised = std::ranges::find_if(all, &Graded::lacks_real_exercise);
    if (unexercised != all.end()) return unexercised->result;

    std::ranges::stable_sort(all, {}, &Graded::rank);
    PropertyResult verdict{property.name};
    for (const bool all_requests : {false, true}) {
      const auto part = std::ranges::find_if(all, [&](const Graded& it) {
        const Scope& scope = it.evidence->scope;
        return it.passes() && scope.runs != Runs::sampled &&
               has_all_requests(scope) == all_requests;
      });
      if (part != all.end()) add_clause(verdict.note, what_holds(part->evidence->scope));
    }
    if (!verdict.note.empty()) return verdict;

    // An engine that tried says more than one that could not.
    const auto gave_up = std::ranges::find(evidence, Finding::no_answer, &Evidence::finding);
    if (gave_up != evidence.end()) return verdict_from(**gave_up);
    if (!evidence.empty() && evidence.front()->finding == Finding::unsupported)
      return verdict_from(*evidence.front());
    if (all.empty()) return {property.name, {}, Verdict::unknown, "no engine came to it"};
    verdict = all.front().result;
    if (is_pass(verdict.verdict)) verdict.note = "no run so far violates it";
    return {property.name, verdict.engine, Verdict::unknown, verdict.note};
  }

  /// Names only flags that would change this check.
  [[nodiscard]] std::string advice() const {
    std::vector<std::string> limits;
    if (question_.explorer_runs && !task_.depth) limits.emplace_back("--depth");
    if (protocol_.has_lock && !task_.system.requests) limits.emplace_back("--requests");
    std::string text = "To accept less, name properties with --property";
    if (!limits.empty()) text += ", or give " + listed(limits, " or ");

    std::vector<std::string> efforts;
    if (question_.explorer_runs && (question_.explorer_has_budget || task_.depth))
      efforts.emplace_back("--depth unlimited");
    if (!question_.engine_is_given && !protocol_.timing) efforts.emplace_back("--engine");
    if (!efforts.empty()) text += ". To work for longer, give " + listed(efforts, " or ");
    return text + (question_.engine_is_given ? ". To use all engines, leave out --engine." : ".");
  }

  /// "it holds to depth 12, which --depth 12 accepts"
  [[nodiscard]] std::string what_holds(const Scope& scope) const {
    std::string shown;
    std::string flags;
    if (scope.runs == Runs::to_depth) {
      shown += fmt::format(" to depth {}", scope.depth);
      flags += fmt::format(" --depth {}", scope.depth);
    }
    if (!has_all_requests(scope)) {
      shown += " with " + requests_text(scope.requests);
      flags += fmt::format(" --requests {}", scope.requests.value());
    }
    return fmt::format("it holds{}, which{} accepts", shown, flags);
  }

  [[nodiscard]] std::optional<std::string> why_nothing_shown() const {
    if (check_.status() != Status::passed) return std::nullopt;
    if (!protocol_.has_lock && protocol_.conditions.empty())
      return "the model has no property; add one, or request() and release() if it is a lock";
    // A property that is named may be meant for another protocol of the same command.
    if (check_.properties.empty() && task_.properties.empty())
      return "none of the model's properties applies";
    if (!coverage_ || coverage_->step_count() > 0 || !task_.prefix.empty()) return std::nullopt;
    if (coverage_->cut > 0)
      return "within_bound() cut every step; it must be true in the states to be checked";
    return protocol_.has_lock
               ? "no step was taken; allow some requests and some depth"
               : "no step was taken; allow some depth, and give the model an action or a start() "
                 "that sends";
  }

  void withhold_pass(const std::string& why) {
    check_.inconclusive = true;
    check_.warnings.push_back(why + '.');
  }

  const ProtocolDescriptor& protocol_;
  const Question& question_;
  const Task& task_;
  std::span<const EngineResult> results_;
  std::vector<Property> properties_;
  std::optional<std::string> untrusted_;
  Check check_;
  /// Of all engines together, abstract runs included. It can show a property to be needless.
  std::optional<Coverage> coverage_;
  Coverage real_coverage_;  ///< The part of it that can exercise a property.
  bool violated_ = false;
  bool samples_cut_short_ = false;
  std::vector<std::string> unanswered_;
  std::vector<std::string> improvable_;
  std::vector<std::string> worth_sampling_;
};

}  // namespace

Judgement judge(const ProtocolDescriptor& protocol, const Question& question,
                std::span<const EngineResult> results) {
  return Judge{protocol, question, results}.run();
}

}  // namespace ringcheck

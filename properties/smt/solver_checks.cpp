#include "properties/smt/solver_checks.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>

#include "properties/catalog.hpp"
#include "properties/smt/proofs.hpp"
#include "properties/smt/run_checks.hpp"
#include "properties/smt/samples.hpp"

namespace ringcheck {
namespace smt {
namespace {

constexpr std::array solver_properties{property::mutual_exclusion, property::single_token,
                                       property::bounded_overtaking, property::bounded_wait};

// The work is counted and not timed, so that every machine checks the same runs. A query's cost
// grows with about the square of its run's length, so longer runs than these are fewer.
constexpr std::size_t most_runs = 300;
constexpr std::size_t usual_length = 30;
constexpr std::size_t longest_run = 200;
/// A proof leaves the runs nothing to find, but for a handler that reads a global.
constexpr std::size_t runs_beside_a_proof = 30;

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view nothing_to_ask(std::string_view name) {
  if (name == property::mutual_exclusion) return "no sampled run has entries by two nodes";
  if (name == property::single_token) return "the token moves in no sampled run";
  return "no request waits in any sampled run";
}

/// A part of a proof, or the reason why there is none. It is sought only once.
template <class Part>
class Sought {
 public:
  template <class Seek>
  const Part& get(const Seek& seek) {
    if (why_not_) throw NoProof{*why_not_};
    try {
      return part_ ? *part_ : part_.emplace(seek());
    } catch (const NoProof& failure) {
      why_not_ = failure.reason;
      throw;
    }
  }

 private:
  std::optional<Part> part_;
  std::optional<std::string> why_not_;
};

class Checks {
 public:
  Checks(const ProtocolDescriptor& protocol, const SolverOptions& options)
      : protocol_(protocol),
        options_(options),
        system_(options.system),
        claims_(protocol.claims(system_.slots())),
        cutoff_{options.deadline, options.interrupted} {}

  SolverReport check() && {
    std::vector<std::string_view> names;
    for (const std::string_view name : solver_properties) {
      if (!options_.properties.empty() && std::ranges::count(options_.properties, name) == 0) {
        continue;
      }
      if (auto reason = why_left_out(name)) {
        report_.not_checked.push_back({std::string{name}, std::move(*reason)});
      } else {
        names.push_back(name);
      }
    }
    // All the proofs come first: they say most, and a deadline may leave time for nothing else.
    std::vector<PropertyResult> results;
    results.reserve(names.size());
    for (const std::string_view name : names) results.push_back(try_proof(name));
    for (PropertyResult& result : results) conclude(std::move(result));
    return std::move(report_);
  }

 private:
  [[nodiscard]] std::optional<std::string> why_left_out(std::string_view name) const {
    if (name == property::bounded_overtaking && protocol_.registered != nullptr) {
      return "whether a request is registered depends on the whole cluster";
    }
    return why_inapplicable(name, protocol_, system_);
  }

  Solver& solver(const Cutoff& cutoff) {
    if (!solver_) solver_.emplace(cutoff);
    solver_->stop_at(cutoff);
    return *solver_;
  }

  [[nodiscard]] Script script(std::string_view check, std::string_view preface) const {
    return {options_.emit_folder, protocol_.name, check,
            fmt::format("; It has {}.\n{}", counted(system_.nodes, "node"), preface)};
  }

  void prove(std::string_view name, Script& queries) {
    // A token invariant takes little work and says most, so a deadline does not stop it.
    const Cutoff patient{.interrupted = cutoff_.interrupted};
    const Tables& tables = tables_.get([&] { return close_tables(protocol_, system_, patient); });
    if (name == property::single_token) {
      (void)prove_at_most_one(tables, Scarce::token, solver(patient), queries);
      return;
    }
    const bool overtaking = name == property::bounded_overtaking;
    Script unwritten;
    const Weights& tokens = exclusion_.get([&] {
      return prove_at_most_one(tables, Scarce::inside, solver(patient),
                               overtaking ? unwritten : queries);
    });
    if (overtaking) {
      prove_overtaking(tables, tokens, system_.nodes, claims_.overtaking.value(), solver(cutoff_),
                       queries);
    }
  }

  /// Gives `proved`, or else `unknown`.
  PropertyResult try_proof(std::string_view name) {
    PropertyResult result{std::string{name}, Engine::z3};
    if (name == property::bounded_wait) return result;
    const bool overtaking = name == property::bounded_overtaking;
    Script queries =
        script(fmt::format("{}-proof", name), overtaking ? ranking_preface : invariant_preface);
    try {
      prove(name, queries);
      result.verdict = Verdict::proved;
      result.note = fmt::format("for {}, any depth, any number of requests, no crashes",
                                counted(system_.nodes, "node"));
      if (overtaking) result.bound = claims_.overtaking;
    } catch (const NoProof& failure) {
      report_.unproved.push_back({result.name, failure.reason});
    } catch (const CutShort& stop) {
      report_.unproved.push_back({result.name, stop.reason});
      return result;
    }
    queries.write();
    return result;
  }

  void conclude(PropertyResult result) {
    const bool proved = result.verdict == Verdict::proved;
    const bool overtaking = result.name == property::bounded_overtaking;
    if (system_.faulty() && !proved) {
      report_.not_checked.push_back({result.name, "the solver samples only runs without faults"});
      return;
    }
    if (!system_.faulty() && !(proved && overtaking)) {
      PropertyResult sampled = sample(result.name, proved ? runs_beside_a_proof : most_runs);
      if (!proved || sampled.verdict == Verdict::violated || sampled.note == does_not_replay) {
        result = std::move(sampled);
      } else if (sampled.verdict == Verdict::holds_on_samples) {
        result.traces = sampled.traces;
      }
    }
    // Sampling says less about overtaking than the explorer's exact worst case does.
    const bool settled = result.verdict == Verdict::proved || result.verdict == Verdict::violated;
    if (overtaking && !settled) return;
    report_.properties.push_back(std::move(result));
  }

  const Samples& samples() {
    if (samples_) return *samples_;
    // Long enough for every node to be served twice, in a protocol with a few steps for each entry.
    const std::size_t ample = std::clamp<std::size_t>(12 * system_.nodes, 48, longest_run);
    const std::size_t length = std::min(options_.depth.value_or(ample), ample);
    const std::size_t costly = std::max(length, usual_length);
    const std::size_t count = most_runs * usual_length * usual_length / (costly * costly);
    return samples_.emplace(pick_runs(protocol_, system_, count, length, cutoff_));
  }

  PropertyResult sample(std::string_view name, std::size_t most) {
    const bool timed = name == property::bounded_wait;
    Script queries = script(name, timed ? timing_preface : schedules_preface);
    PropertyResult result{std::string{name}, Engine::z3, Verdict::not_exercised};
    std::size_t looked_at = 0;
    std::size_t asked = 0;
    try {
      const World start{protocol_, system_};
      for (const std::vector<Step>& steps : samples().runs) {
        const Run run{start, steps};
        const RunCheck check{start, run, fmt::format("Run {}", ++looked_at), solver(cutoff_),
                             queries};
        PropertyResult found =
            timed ? check_timing(claims_.wait.value(), check) : check_schedules(name, check);
        if (found.verdict == Verdict::not_exercised) continue;
        result = std::move(found);
        if (++asked == most || result.verdict != Verdict::holds_on_samples) break;
      }
      if (timed && result.trace) shorten_wait(claims_.wait.value(), start, solver(cutoff_), result);
    } catch (const CutShort& stop) {
      result.verdict = Verdict::unknown;
      result.note = stop.reason;
    }
    queries.write();
    result.traces = asked;
    if (result.note.empty()) result.note = coverage(result, looked_at - asked);
    return result;
  }

  [[nodiscard]] std::string coverage(const PropertyResult& result, std::size_t empty) const {
    if (result.verdict == Verdict::not_exercised) return std::string{nothing_to_ask(result.name)};
    if (result.verdict == Verdict::unknown) return "Z3 gave up on one run";
    std::string note = "in every schedule";
    if (result.name == property::bounded_wait) {
      note = fmt::format("within {} for all delays", formula_of(claims_.wait.value()));
      if (system_.requests == 1U) note += "; one request a node can hide unfairness";
    }
    if (empty > 0) note += fmt::format("; {} had nothing to check", counted(empty, "more run"));
    return note;
  }

  const ProtocolDescriptor& protocol_;
  const SolverOptions& options_;
  System system_;
  Claims claims_;
  Cutoff cutoff_;
  SolverReport report_;

  // Each of these is made when it is first needed.
  std::optional<Solver> solver_;
  Sought<Tables> tables_;
  Sought<Weights> exclusion_;
  std::optional<Samples> samples_;
};

}  // namespace
}  // namespace smt

SolverReport check_with_solver(const ProtocolDescriptor& protocol, const SolverOptions& options) {
  return smt::Checks{protocol, options}.check();
}

PropertyResult check_wait_of(const ProtocolDescriptor& protocol, const Trace& trace) {
  const std::string name{property::bounded_wait};
  if (auto reason = why_inapplicable(name, protocol, trace.system)) {
    return {name, Engine::z3, Verdict::not_exercised, std::move(*reason)};
  }
  const World start{protocol, trace.system};
  const smt::Run run{start, trace.steps};
  const WaitBound bound = protocol.claims(trace.system.slots()).wait.value();
  smt::Solver solver{{}};
  smt::Script unwritten;
  PropertyResult result = smt::check_timing(bound, {start, run, "The run", solver, unwritten});
  if (result.verdict == Verdict::not_exercised) result.note = "no request waits";
  if (result.verdict == Verdict::unknown) result.note = "Z3 gave up on the run";
  return result;
}

}  // namespace ringcheck

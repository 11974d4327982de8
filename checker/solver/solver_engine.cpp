#include "checker/solver/solver_engine.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <range/v3/view/zip.hpp>

#include "checker/solver/proofs.hpp"
#include "model/semantics/contract.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/smt/runs/run_checks.hpp"
#include "properties/smt/runs/samples.hpp"

namespace ringcheck {
namespace smt {
namespace {

using Kind = Property::Kind;

// The work is counted and not timed, so that every machine checks the same runs. A query's cost
// grows with about the square of its run's length, so longer runs than these are fewer.
constexpr std::size_t most_runs = 300;
constexpr std::size_t usual_length = 30;
constexpr std::size_t longest_run = 200;
/// A proof leaves the runs nothing to find, but for a handler that reads a global.
constexpr std::size_t runs_beside_a_proof = 30;

std::string_view why_no_query(const Property& property) {
  if (property.at_most_one == label::inside) return "no sampled run has entries by two nodes";
  if (property.at_most_one == label::token) return "the token moves in no sampled run";
  return "no request waits in any sampled run";
}

/// A part of a proof, or the reason why there is none. It is computed only once.
template <class Part>
class Memoised {
 public:
  template <class Compute>
  const Part& get(const Compute& compute) {
    if (why_not_) throw NoProof{*why_not_};
    try {
      return part_ ? *part_ : part_.emplace(compute());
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
  Checks(const ProtocolDescriptor& protocol, const Task& task, const SolverEngine& engine)
      : protocol_(protocol),
        task_(task),
        engine_(engine),
        system_(task.system),
        claims_(protocol.claims(system_.slots())) {}

  EngineResult run() && {
    const std::vector<Property> properties = properties_for(
        EngineId::z3, protocol_, task_, [&](const Property& it) { return why_unsupported(it); },
        result_);
    // All the proofs come first: they say most, and a deadline may leave time for nothing else.
    std::vector<Evidence> proofs;
    proofs.reserve(properties.size());
    for (const Property& property : properties) proofs.push_back(try_proof(property));
    for (auto [property, proof] : ranges::views::zip(properties, proofs)) {
      conclude(property, std::move(proof));
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] Property::Reason why_unsupported(const Property& property) const {
    if (!property.at_most_one && property.kind != Kind::overtaking &&
        property.kind != Kind::wait_bound) {
      return "the solver cannot check it";
    }
    if (property.kind == Kind::overtaking && protocol_.registered != nullptr) {
      return "whether a request is registered depends on the whole cluster";
    }
    const auto parts = parts_beyond_handlers(protocol_, system_);
    if (parts) return "the solver does not cover " + *parts;
    if (!task_.prefix.empty()) return "the solver starts only from the first state";
    return std::nullopt;
  }

  Solver& solver() { return solver_ ? *solver_ : solver_.emplace(task_.cutoff); }

  [[nodiscard]] Script script(std::string_view check, std::string_view preface) const {
    return {engine_.emit_folder, protocol_.name, check,
            fmt::format("; It has {}.\n{}", count_of(system_.nodes, "node"), preface)};
  }

  void prove(const Property& property, Script& queries) {
    const PetriNet& net = net_.get([&] { return build_net(protocol_, system_, task_.cutoff); });
    const bool overtaking = property.kind == Kind::overtaking;
    Script unwritten;
    const LabelId what = property.at_most_one.value_or(label::inside);
    const Weights& tokens = invariants_[what].get(
        [&] { return prove_at_most_one(net, what, solver(), overtaking ? unwritten : queries); });
    if (overtaking) {
      prove_overtaking(net, tokens, system_.nodes, claims_.overtaking.value(), solver(), queries);
    }
    if (net_is_tested_) return;
    System unlimited = system_;
    unlimited.requests.reset();
    if (!run_in_lockstep({World{protocol_, unlimited}, {}}, task_, net.has_step, result_)) {
      stop_if_reached(task_.cutoff);
    }
    net_is_tested_ = true;
  }

  /// Finds `nothing` in any run, or has `no_answer`.
  Evidence try_proof(const Property& property) {
    Evidence proof{property.name, EngineId::z3};
    if (property.kind == Kind::wait_bound) return proof;
    Script queries = script(property.name + "-proof",
                            property.at_most_one ? invariant_preface : ranking_preface);
    try {
      prove(property, queries);
      proof.finding = Finding::nothing;
      proof.scope = {.runs = Scope::Runs::all, .abstract = true};
      proof.note = fmt::format("for {}, any depth, any number of requests, no crashes",
                               count_of(system_.nodes, "node"));
    } catch (const NoProof& failure) {
      proof.note = failure.reason;
    } catch (const Stopped& stop) {
      proof.note = text_of(stop.cause);
      result_.stopped_by = stop.cause;
      return proof;
    }
    queries.write();
    return proof;
  }

  void conclude(const Property& property, Evidence proof) {
    const bool proved = proof.finding == Finding::nothing;
    const bool overtaking = property.kind == Kind::overtaking;
    // A bound on waits is proved by a search, which runs beside a quick solver.
    const bool few = proved || (property.kind == Kind::wait_bound && task_.effort == Effort::quick);
    std::optional<Evidence> sampled;
    // The solver samples only runs without faults.
    if (!system_.faulty() && !(proved && overtaking))
      sampled = sample(property, few ? runs_beside_a_proof : most_runs);
    const Finding found = sampled ? sampled->finding : Finding::unexercised;
    const bool refutes = found == Finding::violation || found == Finding::doubt;
    if (proved && refutes)
      result_.discrepancy = fmt::format("a sampled run contradicts the proof of {}", proof.name);
    if (proved && found == Finding::nothing) proof.traces = sampled->traces;
    if (property.kind != Kind::wait_bound && !(proved && refutes))
      result_.evidence.push_back(std::move(proof));
    // Sampling says less about overtaking than the explorer's exact worst case does.
    if (sampled && (refutes || !(proved || overtaking)))
      result_.evidence.push_back(std::move(*sampled));
  }

  const Samples& samples() {
    if (samples_) return *samples_;
    // Long enough for every node to be served twice, in a protocol with a few steps for each entry.
    const std::size_t ample = std::clamp<std::size_t>(12 * system_.nodes, 48, longest_run);
    const std::size_t length = std::min(task_.depth.value_or(ample), ample);
    const std::size_t costly = std::max(length, usual_length);
    const std::size_t count = most_runs * usual_length * usual_length / (costly * costly);
    return samples_.emplace(pick_runs(protocol_, system_, count, length, task_.cutoff));
  }

  Evidence sample(const Property& property, std::size_t most) {
    const bool timed = property.kind == Kind::wait_bound;
    Script queries = script(property.name, timed ? timing_preface : schedules_preface);
    Evidence result{property.name, EngineId::z3, Finding::unexercised};
    std::size_t looked_at = 0;
    std::size_t asked = 0;
    try {
      const World start{protocol_, system_};
      for (const std::vector<Step>& steps : samples().runs) {
        const CausalRun run{start, steps};
        const RunCheck check{property, start,  run, fmt::format("Run {}", ++looked_at),
                             solver(), queries};
        Evidence found = timed ? check_timing(claims_.wait.value(), check) : check_schedules(check);
        if (found.finding == Finding::unexercised) continue;
        result = std::move(found);
        if (timed && result.trace) shorten_wait(claims_.wait.value(), check, result);
        if (++asked == most || result.finding != Finding::nothing) break;
      }
    } catch (const Stopped& stop) {
      result.finding = Finding::no_answer;
      result.note = text_of(stop.cause);
      result_.stopped_by = stop.cause;
    }
    queries.write();
    result.traces = asked;
    result.scope.requests = system_.requests;
    if (result.note.empty()) result.note = scope_of(property, result.finding, looked_at - asked);
    return result;
  }

  [[nodiscard]] std::string scope_of(const Property& property, Finding finding,
                                     std::size_t without_query) const {
    if (finding == Finding::unexercised) return std::string{why_no_query(property)};
    if (finding == Finding::no_answer) return "Z3 gave up on one run";
    std::string note = "in every schedule";
    if (property.kind == Kind::wait_bound) {
      note = fmt::format("within {} for all delays", formula_of(claims_.wait.value()));
      if (system_.requests == 1U) note += "; one request a node can hide unfairness";
    }
    if (without_query == 0) return note;
    return fmt::format("{}; {} had nothing to check", note, count_of(without_query, "more run"));
  }

  const ProtocolDescriptor& protocol_;
  const Task& task_;
  const SolverEngine& engine_;
  System system_;
  Claims claims_;
  EngineResult result_;
  // Each of these is made when it is first needed.
  std::optional<Solver> solver_;
  Memoised<PetriNet> net_;
  bool net_is_tested_ = false;
  std::map<LabelId, Memoised<Weights>> invariants_;
  std::optional<Samples> samples_;
};

}  // namespace
}  // namespace smt

EngineResult SolverEngine::operator()(const ProtocolDescriptor& protocol, const Task& task) const {
  return smt::Checks{protocol, task, *this}.run();
}

Evidence check_wait_of(const ProtocolDescriptor& protocol, const Trace& trace) {
  const Property& property =
      *std::ranges::find(built_in_properties(), Property::Kind::wait_bound, &Property::kind);
  if (auto reason = property.why_inapplicable(protocol, trace.system)) {
    return {property.name, EngineId::z3, Finding::unexercised, std::move(*reason)};
  }
  const World start{protocol, trace.system};
  const smt::CausalRun run{start, trace.steps};
  const WaitBound bound = protocol.claims(trace.system.slots()).wait.value();
  smt::Solver solver{{}};
  smt::Script unwritten;
  Evidence result = smt::check_timing(bound, {property, start, run, "The run", solver, unwritten});
  if (result.finding == Finding::unexercised) result.note = "no request waits";
  if (result.finding == Finding::no_answer) result.note = "Z3 gave up on the run";
  return result;
}

}  // namespace ringcheck

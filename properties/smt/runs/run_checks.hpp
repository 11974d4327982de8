#pragma once

#include <string>
#include <string_view>

#include "properties/evidence.hpp"
#include "properties/mutex/labels.hpp"
#include "properties/property.hpp"
#include "properties/smt/runs/causal_run.hpp"
#include "properties/smt/z3/query.hpp"

// The questions that Z3 answers about one run. Each adds its query to the script, and finds
// a `violation`, `nothing`, `no_answer`, or `unexercised` if there was nothing to ask. A schedule
// that the plain world does not confirm is a `doubt`. Each throws `Stopped`.

namespace ringcheck::smt {

struct RunCheck {
  const Property& property;
  const World& start;
  const CausalRun& run;
  std::string title;  ///< Of the query.
  Solver& solver;
  Script& script;
};

inline constexpr std::string_view schedules_preface =
    "; Each run of the real handlers gives a partial order of steps. A variable is the time of a\n"
    "; step, and any times that put causes first are a schedule that could happen.\n"
    "; sat: some schedule of the run breaks the property. unsat: none does.\n";

inline constexpr std::string_view timing_preface =
    "; Each run of the real handlers gives a partial order of steps. A variable is the time of a\n"
    "; step, or one of the delays d, c and h, which are left open. Handlers take no time.\n"
    "; sat: for some delays, a request waits longer than is claimed. unsat: for none.\n";

/// Is there a schedule of the run's steps that breaks the property?
///
/// Requires: it has `at_most_one`, or is a claimed bound on overtaking that counts from the
/// request.
[[nodiscard]] Evidence check_schedules(const RunCheck& check);

/// Are there delays d, c and h, and times within them, at which a wait outlasts `bound`?
[[nodiscard]] Evidence check_timing(const WaitBound& bound, const RunCheck& check);

/// Leaves out of a violation of `bound` the steps that it can do without, as far as time allows.
void shorten_wait(const WaitBound& bound, const RunCheck& check, Evidence& violation);

/// Such as "4d+3c+3h".
[[nodiscard]] std::string formula_of(const WaitBound& bound);

}  // namespace ringcheck::smt

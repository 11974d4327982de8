#pragma once

#include <span>
#include <string>
#include <vector>

#include "checker/check/check.hpp"

// The one place that turns the engines' evidence into verdicts.
//
// A property passes only if it was shown for the system that the user described. Only a limit that
// the user gave narrows that: a depth, a number of requests, a bound, or asking for samples.

namespace ringcheck {

/// What the user asked.
struct Question {
  Task task;
  bool samples_suffice = false;
  // These only choose the advice for a property that stays open.
  bool engine_is_given = false;
  bool explorer_runs = true;
  bool explorer_has_budget = true;
};

struct Judgement {
  Check check;
  /// The properties that lack an answer to the question, which more work could give.
  std::vector<std::string> unanswered{};
  /// Those, and the ones whose answer does not cover all runs.
  std::vector<std::string> improvable{};
  /// Those, and the ones that a random run could still put in doubt.
  std::vector<std::string> worth_sampling{};
};

/// The verdict that a run gives, with a `violation` or an `error`.
[[nodiscard]] constexpr Verdict verdict_for(Finding finding) {
  return finding == Finding::violation ? Verdict::violated : Verdict::unknown;
}

/// `results` are in the order in which the engines ran.
[[nodiscard]] Judgement judge(const ProtocolDescriptor& protocol, const Question& question,
                              std::span<const EngineResult> results);

}  // namespace ringcheck

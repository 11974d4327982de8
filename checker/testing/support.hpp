#pragma once

#include <string>
#include <string_view>

#include <ringcheck/testing.hpp>

#include "checker/check/check.hpp"
#include "checker/platform/watchdog.hpp"
#include "model/support/errors.hpp"

// What the functions of `ringcheck::testing` share: reading their options, and wording their
// failures.

namespace ringcheck {

/// The system that `options` describe. Throws `InputError` if they make no sense for `model`, or
/// name a property that does not apply to it.
[[nodiscard]] System system_to_test(const AnyModel& model, const TestOptions& options);

/// The verdicts, and each counterexample with the trace file that replays it.
[[nodiscard]] ::testing::AssertionResult failure_of(const Check& result);

/// Runs `test`, and turns bad input into a failure that gives the cause. If the protocol crashes or
/// hangs, the code that did is named.
template <class Test>
[[nodiscard]] ::testing::AssertionResult refusing_bad_input(const Test& test) {
  const Watchdog watchdog{"ringcheck", {}};
  try {
    return test();
  } catch (const InputError& error) {
    return ::testing::AssertionFailure() << error.what();
  }
}

}  // namespace ringcheck

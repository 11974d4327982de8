#pragma once

#include <stdexcept>

// The assertion that stays on in release builds, for the lock, the protocols' invariants and the
// `Requires:` lines of interfaces. Hot loops use the standard `assert`, which CI's sanitizer builds
// turn on.

namespace ringcheck::detail {

/// A precondition or an invariant is false: a bug in the caller or in ringcheck, never bad input.
class AssertionError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

[[noreturn]] void fail_assertion(const char* condition, const char* file, int line);

}  // namespace ringcheck::detail

/// Throws `AssertionError`, which names the condition and its place, if the condition is false.
#define RINGCHECK_ASSERT(...) \
  ((__VA_ARGS__) ? void() : ::ringcheck::detail::fail_assertion(#__VA_ARGS__, __FILE__, __LINE__))

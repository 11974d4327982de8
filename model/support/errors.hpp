#pragma once

#include <stdexcept>

// The exceptions for a user's mistake, as opposed to a bug in ringcheck.

namespace ringcheck {

/// Bad usage or input, which a command reports with status 2. The message names the place, the
/// cause and a way forward.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The protocol cannot be checked, because it breaks a rule that every verdict rests on. For
/// example, a handler gave two results for one state and input.
class UnsoundProtocol : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace ringcheck

#pragma once

#include <stdexcept>

// The exception for a user's mistake, as opposed to a bug in ringcheck.

namespace ringcheck {

/// Bad usage or input, which a command reports with status 2. The message names the place, the
/// cause and a way forward.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ringcheck

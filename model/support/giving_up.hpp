#pragma once

#include <string>

#include "model/support/cutoff.hpp"

// The exception with which an attempt at a proof ends early. It never leaves its engine.

namespace ringcheck {

/// No proof can be had.
struct NoProof {
  std::string reason;
};

}  // namespace ringcheck

#pragma once

#include <string>

#include "model/support/cutoff.hpp"

// The two exceptions with which an attempt at a proof ends early. Neither leaves its engine.

namespace ringcheck {

/// No proof can be had.
struct NoProof {
  std::string reason;
};

/// The cutoff was reached.
struct Stopped {
  Cutoff::Cause cause;
};

inline void stop_if_reached(const Cutoff& cutoff) {
  if (const auto cause = cutoff.reached()) throw Stopped{*cause};
}

}  // namespace ringcheck

#pragma once

#include <exception>

#include "impl/lock/membership/lease.hpp"
#include "impl/lock/session/links.hpp"
#include "impl/lock/session/output.hpp"

// What a session lends to the drivers of the protocol and of the named locks.

namespace ringcheck::runtime {

/// Whether named locks can run beside the protocol.
[[nodiscard]] inline bool has_names(const Settings& settings) {
  return settings.protocol->recovers && settings.protocol->ring_view != nullptr;
}

/// An entry would have a fence that does not fit. Nothing of it has been applied.
struct FenceOverflow : std::exception {
  explicit FenceOverflow(Epoch in) : epoch(in) {}
  Epoch epoch;
};

/// All of these must outlive the driver.
struct DriverContext {
  const Settings& settings;
  const MembershipTable& table;
  const FenceRange& fences;
  const Lease& lease;
  Links& links;
  Names& names;
  Output& out;
  const Time& now;
};

}  // namespace ringcheck::runtime

#pragma once

#include "properties/engine.hpp"

// The engine that keeps timestamps and fence counts only by their order. That closes spaces which
// those counters keep open, so its passes hold for any depth. See docs/abstraction.md.

namespace ringcheck {

/// Knows every kind of property but bounds on waits, and ignores the task's depth. A property that
/// it can neither pass nor show violated is in `unproved`, with the reason.
struct OrderAbstraction {
  [[nodiscard]] EngineResult operator()(const ProtocolDescriptor& protocol, const Task& task) const;
};

}  // namespace ringcheck

#pragma once

#include "properties/engine.hpp"

// The engine that keeps timestamps and fence counts only by their order. That closes spaces which
// those counters keep open, so its passes hold for any depth. See docs/internals/engines.md.

namespace ringcheck {

/// Knows the built-in properties, and a model's own that are about one state.
/// It ignores the task's depth.
struct OrderAbstraction {
  [[nodiscard]] EngineResult operator()(const ProtocolDescriptor& protocol, const Task& task) const;
};

}  // namespace ringcheck

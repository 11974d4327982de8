#pragma once

#include <functional>

#include "properties/engine.hpp"

// The explicit-state model checker. It visits every state within a depth, breadth first.

namespace ringcheck {

class Ranks;

struct SearchProgress {
  std::size_t depth = 0;
  std::uint64_t states = 0;
};

/// Knows every kind of property but bounds on waits. Its counts and traces do not depend on the
/// threads or the ranks.
///
/// With unlimited requests it checks the order of fences only if the task names that property,
/// because rising fences keep a space from closing.
struct Explorer {
  unsigned threads = 1;
  /// The other processes that share the search, if any. Each is given an equal task.
  Ranks* ranks = nullptr;
  /// Called often, from the calling thread.
  std::function<void(const SearchProgress&)> on_progress{};

  [[nodiscard]] EngineResult operator()(const ProtocolDescriptor& protocol, const Task& task) const;
};

}  // namespace ringcheck

#pragma once

#include <cstddef>
#include <optional>

#include <ringcheck/protocol.hpp>
#include <ringcheck/time.hpp>

// The parameters of a check that are not the protocol: the nodes, the requests and the faults.

namespace ringcheck {

/// How many times each fault may happen in one run.
struct Faults {
  unsigned crashes = 0;
  unsigned restarts = 0;
  unsigned false_suspicions = 0;
  unsigned drops = 0;
  unsigned duplicates = 0;
  auto operator<=>(const Faults&) const = default;
};

/// The system around a protocol: how many nodes there are, and what may happen to them.
struct System {
  std::size_t nodes = 4;
  /// Processes outside the first ring, which may start at any time. Their ids follow the others'.
  std::size_t spares = 0;
  /// For each life of each node. None means no limit.
  std::optional<unsigned> requests{};
  Faults faults{};
  /// Links deliver in any order.
  bool reorder = false;
  /// A link keeps each message for ever, and may deliver it any number of times.
  bool persistent = false;
  /// If not 0, links are lossy and hold this many messages. They keep their order, lose any number
  /// of messages, and lose the oldest when they are full.
  unsigned capacity = 0;
  /// For a timed model. If it is not set, the model's own holds.
  std::optional<Timing> timing{};

  [[nodiscard]] bool lossy() const { return capacity > 0; }
  [[nodiscard]] std::size_t slots() const { return nodes + spares; }
  [[nodiscard]] bool keeps_order() const { return !reorder && !persistent; }
  /// Whether there are steps other than those of live nodes and of messages that are next.
  [[nodiscard]] bool has_fault_steps() const {
    return faults != Faults{} || spares > 0 || reorder || lossy();
  }
  [[nodiscard]] bool faulty() const { return has_fault_steps() || persistent; }
  /// The setup of one life of one node.
  [[nodiscard]] Setup setup(Peer self) const {
    const bool founder = self.incarnation == Incarnation::first && self.node.index() < nodes;
    Setup result = founder ? Setup::founding(self, nodes) : Setup{self, 0, {}};
    result.nodes = slots();
    return result;
  }
  bool operator==(const System&) const = default;
};

/// Whether fence numbers count up. Hidden, they let a space with unlimited requests close.
enum class Fences : bool { hidden, counted };

}  // namespace ringcheck

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/support/text.hpp"
#include "properties/coverage.hpp"

// What one engine found out about one property. Engines give no verdicts: `judge` makes those.

namespace ringcheck {

enum class EngineId : std::uint8_t {
  explorer,
  z3,
  simulation,
  replay,
  abstraction,
  symbolic,
  reduced,
  zones
};

[[nodiscard]] inline std::string_view name_of(EngineId engine) {
  return std::array{"explorer",    "z3",       "simulation", "replay",
                    "abstraction", "symbolic", "reduced",    "zones"}
      .at(static_cast<std::size_t>(engine));
}

/// The runs that an engine looked at.
struct Scope {
  enum class Runs : std::uint8_t { sampled, to_depth, all };

  Runs runs = Runs::sampled;
  std::size_t depth = 0;               ///< For `to_depth`: the steps after the prefix.
  std::optional<unsigned> requests{};  ///< As in `System`.
  /// It reasoned about more than the real states, as a proof or an abstraction does.
  bool abstract = false;
  /// What happened in those runs. None if the engine cannot tell.
  std::optional<Coverage> coverage{};
  /// For an abstract scope: the part of that which real runs were seen to do.
  Coverage confirmed{};

  /// Only this can exercise a property. Requires: `coverage` is set.
  [[nodiscard]] Coverage real_coverage() const { return abstract ? confirmed : coverage.value(); }
  /// Whether the protocol's own bound cut a step.
  [[nodiscard]] bool bounded() const { return coverage && coverage->cut > 0; }
};

enum class Finding : std::uint8_t {
  nothing,      ///< No run in the scope violates it. For a `reachable`, none reaches it.
  violation,    ///< The trace violates it, and has been replayed on the plain world.
  error,        ///< In the trace, the property or a hook throws.
  reached,      ///< A real run makes the `reachable` true.
  unexercised,  ///< The runs in the scope gave it nothing to check.
  /// There are signs of a violation that could not be confirmed. Only a search of all runs can
  /// rule it out.
  doubt,
  no_answer,    ///< The engine gave up.
  unsupported,  ///< The engine cannot check it in this system.
};

struct Evidence {
  std::string name;  ///< Of the property.
  EngineId engine = EngineId::explorer;
  Finding finding = Finding::no_answer;
  /// What is wrong, or why there is no answer, or what was covered. One clause; may be empty.
  std::string note{};
  std::optional<Trace> trace{};
  Scope scope{};
  std::optional<std::uint64_t> traces{};  ///< How many sampled runs were checked.
  std::optional<std::uint64_t> worst{};   ///< The worst case found, where a bound is claimed.
  /// For a timed violation: when each step of `trace` happens, such as "t=3". Otherwise empty.
  std::vector<std::string> step_times{};
  std::optional<Trace> witness{};  ///< A run that makes the `reachable` true.

  void reach_by(Trace run) {
    finding = Finding::reached;
    note = "reached within " + count_of(run.steps.size(), "step");
    witness = std::move(run);
  }
};

}  // namespace ringcheck

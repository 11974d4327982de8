#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/semantics/step.hpp"

// The verdict of one engine on one property.

namespace ringcheck {

/// How much was shown. The first five are passes.
enum class Verdict : std::uint8_t {
  proved,              ///< For any depth and any number of requests.
  holds,               ///< In the whole of a finite space.
  holds_to_depth,      ///< In every state within the depth that was reached.
  holds_within_bound,  ///< In every state that the protocol's own bound lets a run reach.
  holds_on_samples,
  violated,
  not_exercised,
  unknown,
};

enum class EngineId : std::uint8_t { explorer, z3, simulation, replay, abstraction, symbolic };

[[nodiscard]] constexpr bool is_pass(Verdict verdict) { return verdict < Verdict::violated; }

/// As reports spell them: "holds-to-depth", "z3".
[[nodiscard]] inline std::string_view name_of(Verdict verdict) {
  return std::array{"proved",           "holds",    "holds-to-depth", "holds-within-bound",
                    "holds-on-samples", "violated", "not-exercised",  "unknown"}
      .at(static_cast<std::size_t>(verdict));
}
[[nodiscard]] inline std::string_view name_of(EngineId engine) {
  return std::array{"explorer", "z3", "simulation", "replay", "abstraction", "symbolic"}.at(
      static_cast<std::size_t>(engine));
}

/// What one engine found out about one property.
struct PropertyResult {
  std::string name;
  EngineId engine = EngineId::explorer;
  Verdict verdict = Verdict::unknown;
  /// What is wrong, or why nothing was shown, or what the verdict covers. One clause; may be empty.
  std::string note{};
  /// The run that violates it. Only a `reachable` check can be violated without one. With
  /// `unknown`, the run in which the property or a hook throws.
  std::optional<Trace> trace{};
  /// Set if `trace` breaks that other property, from which this verdict was derived.
  std::optional<std::string> derived_from{};
  std::optional<std::uint64_t> traces{};  ///< How many sampled runs were checked.
  std::optional<std::uint64_t> worst{};   ///< The worst case found, where there is a bound.
  std::optional<std::uint64_t> bound{};
  /// For a timed violation: when each step of `trace` happens, such as "t=3". Otherwise empty.
  std::vector<std::string> step_times{};
  /// A pass that follows from those of other properties, and was not checked itself.
  bool inferred = false;
};

/// A property that was left out.
struct NotChecked {
  std::string name;
  std::string reason;
  /// The protocol and the system have it, so leaving it out left a question open.
  bool applies = false;
};

/// A proof that was wanted and not found. It is no verdict: the bounded ones stand.
struct Unproved {
  std::string name;
  std::string reason;
};

}  // namespace ringcheck

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "properties/evidence.hpp"

// The verdict on one property, as reports show it.

namespace ringcheck {

/// How much was shown. The first five are passes, the strongest first.
enum class Verdict : std::uint8_t {
  proved,              ///< For any depth and any number of requests.
  holds,               ///< In the whole of a finite space.
  holds_within_bound,  ///< In every run that keeps to the protocol's own bound.
  holds_to_depth,      ///< In every state within the depth that was reached.
  holds_on_samples,
  violated,
  not_exercised,
  unknown,
};

[[nodiscard]] constexpr bool is_pass(Verdict verdict) { return verdict < Verdict::violated; }

/// As reports spell it: "holds-to-depth".
[[nodiscard]] inline std::string_view name_of(Verdict verdict) {
  return std::array{"proved",           "holds",    "holds-within-bound", "holds-to-depth",
                    "holds-on-samples", "violated", "not-exercised",      "unknown"}
      .at(static_cast<std::size_t>(verdict));
}

/// The members that `Evidence` has too mean the same here.
struct PropertyResult {
  std::string name;
  EngineId engine = EngineId::explorer;
  Verdict verdict = Verdict::unknown;
  std::string note{};
  /// The run that violates it. Only a `reachable` check can be violated without one. With
  /// `unknown`, the run in which the property or a hook throws.
  std::optional<Trace> trace{};
  /// Set if `trace` breaks that other property, from which this verdict was derived.
  std::optional<std::string> derived_from{};
  std::optional<std::uint64_t> traces{};
  std::optional<std::uint64_t> worst{};
  std::optional<std::uint64_t> bound{};  ///< The claim that `worst` is held against.
  std::vector<std::string> step_times{};
  std::optional<Trace> witness{};
};

/// A property that was left out, or a proof that was not found. It is no verdict.
struct Omission {
  std::string name;
  std::string reason;
};

}  // namespace ringcheck

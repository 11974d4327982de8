#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checker/check.hpp"

namespace ringcheck {

struct SimulateOptions {
  System system;
  /// Every run begins with these steps, which must be possible.
  std::vector<Step> prefix{};
  /// Over all runs. Each run has the fault budgets to itself.
  std::uint64_t steps = 20'000;
  std::uint64_t seed = 1;
  /// Empty means all that a finite run can break.
  std::vector<std::string> properties{};
  std::optional<std::chrono::steady_clock::time_point> deadline{};
  const std::atomic<bool>* interrupted = nullptr;
  /// Called now and then with the steps taken so far.
  std::function<void(std::uint64_t)> on_progress{};
};

/// Takes random runs through a `Monitor`, and shrinks one counterexample for each property that
/// breaks. Equal options give equal results on every platform, unless they are cut short.
[[nodiscard]] Check simulate(const ProtocolDescriptor& protocol, const SimulateOptions& options);

/// A run that still breaks `property`, with as many steps of `trace` left out as could be. Its
/// first `keep` steps stay. If `stop` returns true, it makes do with what it has gained.
///
/// Requires: `trace` has no loop and breaks `property`.
[[nodiscard]] Trace shrink(const ProtocolDescriptor& protocol, Trace trace,
                           std::string_view property, std::size_t keep = 0,
                           const std::function<bool()>& stop = {});

}  // namespace ringcheck

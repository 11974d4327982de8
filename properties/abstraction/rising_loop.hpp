#pragma once

#include <optional>
#include <span>

#include "model/semantics/world.hpp"

// Shows that some steps can be repeated for ever, although timestamps or fences rise on each lap
// and so no state comes back.
//
// Code that only ticks, merges and compares its counters sees their order, and a gap between two of
// them only if it ticks across it. So two laps do the same if they start in states that differ only
// in gaps which are wider than a lap has ticks. Each gap after such a lap is a sum of gaps before
// it, plus a constant. So if no gap narrows in two laps in a row, and the same ones widen in both,
// that is so in every later lap.

namespace ringcheck {

/// Whether the two states differ only in their timestamps and fence counts.
[[nodiscard]] bool equal_but_for_counters(const World& one, const World& other);

/// Takes `lap` again and again, and returns the state from which all further laps do the same. It
/// returns nothing if it cannot show that there is one. Throws `Stopped`.
///
/// Requires: `world` counts its fences.
[[nodiscard]] std::optional<World> steady_lap_start(World world, std::span<const Step> lap,
                                                    const Cutoff& cutoff);

}  // namespace ringcheck

#include "impl/lock/formats/fence_layout.hpp"

#include <fmt/format.h>

#include "model/support/errors.hpp"

namespace ringcheck::runtime {
namespace {

/// Stored ceilings count from here, so it must never change.
constexpr std::chrono::sys_days first_tick{std::chrono::year{2024} / 1 / 1};

Ticks ticks_of(Fence fence) { return Ticks{static_cast<std::uint32_t>(fence.epoch())}; }

}  // namespace

bool FenceLayout::has_room(Ticks base) const {
  return base + ring_span() <= (base < end() / 2 ? end() / 2 : end());
}

Ticks FenceLayout::base_at(std::chrono::system_clock::time_point now) const {
  if (now < first_tick) return {};
  const Ticks base = std::chrono::floor<Ticks>(now - first_tick);
  return base <= highest_start() ? base : Ticks{};
}

Ticks FenceLayout::base_above(std::uint64_t floor) const {
  const Ticks base{static_cast<std::int64_t>(floor >> count_bits) + 1};
  if (base <= highest_start()) return base;
  throw InputError(
      fmt::format("a fence floor of {} leaves too few fences above it; use one below {}", floor,
                  pack({.base = highest_start()}, {})));
}

bool FenceLayout::fits(FenceRange range, Fence fence) const {
  return ticks_of(fence) < ring_span() && range.base + ticks_of(fence) < range.limit &&
         std::uint64_t{fence.count()} >> count_bits == 0;
}

std::uint64_t FenceLayout::pack(FenceRange range, Fence fence) const {
  return static_cast<std::uint64_t>((range.base + ticks_of(fence)).count()) << count_bits |
         fence.count();
}

}  // namespace ringcheck::runtime

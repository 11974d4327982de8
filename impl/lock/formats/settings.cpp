#include "impl/lock/formats/settings.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "impl/lock/formats/bytes.hpp"
#include "model/support/errors.hpp"

namespace ringcheck::runtime {

Generation FenceLayout::last_generation() const {
  const unsigned bits = std::min(64 - low_bits(), 32U);
  return Generation{static_cast<std::uint32_t>((std::uint64_t{1} << bits) - 1)};
}

bool FenceLayout::fits(Fence fence) const {
  return static_cast<std::uint64_t>(fence.epoch()) >> epoch_bits == 0 &&
         std::uint64_t{fence.count()} >> count_bits == 0;
}

std::uint64_t FenceLayout::pack(Generation generation, Fence fence) const {
  return static_cast<std::uint64_t>(generation) << low_bits() |
         static_cast<std::uint64_t>(fence.epoch()) << count_bits | fence.count();
}

Generation Settings::floor_generation() const {
  if (fence_floor == 0) return {};
  return next_after(Generation{static_cast<std::uint32_t>(fence_floor >> fence.low_bits())});
}

std::uint64_t Settings::identity() const {
  std::string all;
  ByteWriter writer{all};
  writer.text(cluster);
  writer.text(protocol->name);
  writer.number(protocol->message_names.size());
  for (const std::string& name : protocol->message_names) writer.text(name);
  writer.number(nodes);
  writer.number(static_cast<std::uint64_t>(lease.count()));
  writer.number(fence.epoch_bits);
  writer.number(fence.count_bits);
  return fingerprint(all);
}

Settings validated(Settings settings) {
  if (settings.protocol == nullptr) throw InputError("the lock has no protocol; give it one");
  if (settings.nodes < 1 || settings.nodes > max_nodes) {
    throw InputError(fmt::format("a cluster of {} nodes is not possible; configure from 1 to {}",
                                 settings.nodes, max_nodes));
  }
  if (settings.self.index() >= settings.nodes) {
    throw InputError(fmt::format("node {} is not in a cluster of {}; use an id from 0 to {}",
                                 settings.self.index(), settings.nodes, settings.nodes - 1));
  }
  if (settings.lease < shortest_lease || settings.lease > longest_lease) {
    throw InputError(fmt::format("a lease of {} s is out of range; use one from 10 ms to 1 hour",
                                 std::chrono::duration<double>{settings.lease}.count()));
  }
  if (settings.idle_hold < Duration::zero() || settings.idle_hold > longest_lease) {
    throw InputError("the idle hold is out of range; use one from 0 to 1 hour");
  }
  const FenceLayout& fence = settings.fence;
  if (std::min(fence.epoch_bits, fence.count_bits) < 1 ||
      std::max(fence.epoch_bits, fence.count_bits) > 55 || fence.low_bits() > 56) {
    throw InputError("a fence's epoch and count need at least 1 bit each, and at most 56 together");
  }
  // A floor is never taken back, so a mistyped one must not use up the generations.
  const auto last = static_cast<std::uint32_t>(fence.last_generation());
  const std::uint64_t highest_floor = fence.pack(Generation{last - last / 8}, {});
  if (settings.fence_floor > highest_floor) {
    throw InputError(
        fmt::format("a fence floor of {} leaves too few fences above it; use one of at most {}",
                    settings.fence_floor, highest_floor));
  }
  return settings;
}

}  // namespace ringcheck::runtime

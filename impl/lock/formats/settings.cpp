#include "impl/lock/formats/settings.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "impl/lock/formats/bytes.hpp"
#include "model/support/errors.hpp"

namespace ringcheck::runtime {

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
  if (std::min(fence.epoch_bits, fence.count_bits) < 2 ||
      std::max(fence.epoch_bits, fence.count_bits) > 54 ||
      fence.epoch_bits + fence.count_bits > 56) {
    throw InputError(
        "a fence's epoch and count need at least 2 bits each, and at most 56 together");
  }
  return settings;
}

}  // namespace ringcheck::runtime

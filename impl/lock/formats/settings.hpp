#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <ringcheck/detail/erased.hpp>

// A member's settings, and the units and limits that all the lock's layers share.

namespace ringcheck::runtime {

using Duration = std::chrono::nanoseconds;
/// One node's own monotonic clock, which must keep running through a suspend. Readings of
/// different nodes are never compared.
struct NodeClock {
  using duration = Duration;
};
using Time = std::chrono::time_point<NodeClock>;
inline constexpr Time never = Time::max();

/// One incarnation for each node, or empty.
using Incarnations = std::vector<Incarnation>;

/// Counts cold starts. It is the highest part of a fence.
enum class Generation : std::uint32_t {};

[[nodiscard]] constexpr Generation next_after(Generation generation) {
  return Generation{static_cast<std::uint32_t>(generation) + 1};
}

/// No frame is longer than this, so a transport can refuse a longer one before reading it.
inline constexpr std::size_t max_frame_bytes = std::size_t{256} * 1024;
/// How deep a message's lists and structs may nest.
inline constexpr unsigned max_message_depth = 32;
/// The last incarnation is one short of the type's limit, so that `successor` never wraps.
inline constexpr Incarnation last_incarnation{0xffff'fffe};
inline constexpr Duration shortest_lease = std::chrono::milliseconds{10};
inline constexpr Duration longest_lease = std::chrono::hours{1};

/// How the 64 bits of a fence are shared. The generation has the rest, at the top.
struct FenceLayout {
  unsigned epoch_bits = 12;
  unsigned count_bits = 28;

  [[nodiscard]] unsigned low_bits() const { return epoch_bits + count_bits; }
  [[nodiscard]] Generation last_generation() const;
  [[nodiscard]] bool fits(Fence fence) const;
  /// Requires: it fits.
  [[nodiscard]] std::uint64_t pack(Generation generation, Fence fence) const;
};

/// The most that a node's clock may run fast or slow.
inline constexpr double max_drift = 0.02;

/// By the time one clock has counted this much, any other has counted `span`.
///
/// The slowest clock takes span / 0.98 of true time to count it, in which the fastest counts
/// span * 1.02 / 0.98, or 4.1% more. The rest of the 5% allows for the error of a reading.
[[nodiscard]] inline Duration with_margin(Duration span) { return span + span / 20; }
static_assert((1 + max_drift) / (1 - max_drift) < 1.05);

/// `protocol`, `nodes`, `cluster`, `lease` and `fence` must be equal on all nodes. A frame from a
/// node where one differs is refused as foreign.
struct Settings {
  const detail::ProtocolDescriptor* protocol = nullptr;  ///< It must outlive the member.
  NodeId self{};
  /// Every configured node, spares included. All of them vote.
  std::size_t nodes = 1;
  std::string cluster{};
  Duration lease = std::chrono::seconds{1};
  /// The longest that the protocol's timer waits. While the lock is in use it does not wait at
  /// all, and it backs off to this as the lock stays unused.
  Duration idle_hold = std::chrono::milliseconds{100};
  FenceLayout fence{};
  /// For the jitter between renewals, and to tell apart the probes of two processes with one id.
  std::uint64_t seed = 0;
  /// Whether to fill `Output::records`, which slows each hand-off.
  bool keep_log = false;
  /// These two are those of `LockOptions`.
  std::uint64_t fence_floor = 0;
  bool lends_guards = false;

  [[nodiscard]] Duration lease_and_margin() const { return with_margin(lease); }
  [[nodiscard]] Duration renewal_period() const { return lease / 8; }
  [[nodiscard]] NodeSet others() const { return NodeSet::first(nodes).without(self); }
  [[nodiscard]] bool is_majority(std::size_t votes) const { return 2 * votes > nodes; }
  /// The first generation whose fences are all above `fence_floor`, or 0 if there is no floor.
  [[nodiscard]] Generation floor_generation() const;
  /// A hash of all that the nodes must agree on for the lock to be safe.
  [[nodiscard]] std::uint64_t identity() const;
};

/// Throws `InputError` if there is no protocol, or a setting is out of range.
[[nodiscard]] Settings validated(Settings settings);

}  // namespace ringcheck::runtime

#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <ringcheck/detail/erased.hpp>
#include <ringcheck/time.hpp>

#include "impl/lock/formats/fence_layout.hpp"
#include "impl/lock/formats/identities.hpp"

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

/// The membership rules take their readings as `Instant`s, which the checker can follow.
[[nodiscard]] constexpr Instant instant_of(Time time) { return Instant{time.time_since_epoch()}; }
[[nodiscard]] inline Time time_of(Instant instant) {
  return instant == Instant::min() ? Time::min() : Time{instant.value()};
}

/// One incarnation for each node, or empty.
using Incarnations = std::vector<Incarnation>;

/// Counts cold starts.
enum class Generation : std::uint32_t {};
inline constexpr Generation last_generation{0xffff'ffff};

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

/// The most that a node's clock may run fast or slow.
inline constexpr double max_drift = 0.02;

/// How far off a span can be that lies between two readings of `lease_time`.
inline constexpr Duration reading_error = std::chrono::microseconds{200};
inline constexpr Duration least_margin = std::chrono::milliseconds{5};

/// By the time one clock has counted this much, any other has counted `span`.
///
/// The slowest clock takes span / 0.98 of true time to count it, in which the fastest counts
/// span * 1.02 / 0.98, or 4.1% more. The rest, which is 0.9 ms or more, allows for `reading_error`
/// in each of the three spans that lease rule 4 relates.
[[nodiscard]] constexpr Duration with_margin(Duration span) {
  return span + std::max(span / 20, least_margin);
}

/// By the time one clock has counted `span`, any other has counted this much.
[[nodiscard]] constexpr Duration without_margin(Duration span) {
  return std::max(std::min(span / 21 * 20, span - least_margin), Duration::zero());
}

/// As much of a member's settings as the membership rules need.
struct LeaseTerms {
  NodeId self{};
  std::size_t nodes = 1;
  Duration lease{};

  [[nodiscard]] Duration lease_and_margin() const { return with_margin(lease); }
  [[nodiscard]] Duration renewal_period() const { return lease / 8; }
  [[nodiscard]] NodeSet others() const { return NodeSet::first(nodes).without(self); }
  [[nodiscard]] bool is_majority(std::size_t votes) const { return 2 * votes > nodes; }
  auto operator<=>(const LeaseTerms&) const = default;
};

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
  /// Random. The jitter between renewals and every identity that the node makes come from it.
  std::uint64_t seed = 0;
  /// Whether to fill `Output::records`, which slows each hand-off.
  bool keep_log = false;
  /// That of `LockOptions`.
  bool lends_guards = false;
  Place place{};
  /// Only the base of a ring's fences depends on it.
  std::function<std::chrono::system_clock::time_point()> wall_clock = [] {
    return std::chrono::system_clock::time_point{};
  };

  [[nodiscard]] ProcessId process() const { return ProcessId{seed}; }
  [[nodiscard]] LeaseTerms terms() const { return {self, nodes, lease}; }
  [[nodiscard]] Duration renewal_period() const { return terms().renewal_period(); }
  [[nodiscard]] NodeSet others() const { return terms().others(); }
  [[nodiscard]] bool is_majority(std::size_t votes) const { return terms().is_majority(votes); }
  /// A hash of all that the nodes must agree on for the lock to be safe.
  [[nodiscard]] std::uint64_t identity() const;
};

/// Throws `InputError` if there is no protocol, or a setting is out of range.
[[nodiscard]] Settings validated(Settings settings);

}  // namespace ringcheck::runtime

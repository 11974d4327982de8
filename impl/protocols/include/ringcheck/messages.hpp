#pragma once

// The messages of the shipped protocols. Their fields, in order, are the wire format of the lock.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <ringcheck/protocol.hpp>

namespace ringcheck::messages {

/// The sender's epoch and Lamport clock, which every message carries. The rings have no clock.
struct Stamp {
  Epoch epoch{};
  Timestamp clock;
  /// Empty while both are zero, so that a ring without faults shows none.
  [[nodiscard]] std::string describe() const;
  auto operator<=>(const Stamp&) const = default;
  RINGCHECK_FIELDS(epoch, clock)
};

// The view change, which all three protocols share.

/// A process that is in no ring asks to join.
struct New {
  static constexpr std::string_view name = "NEW";
  static constexpr bool recovery = true;
  Stamp at{};
  auto operator<=>(const New&) const = default;
  RINGCHECK_FIELDS(at)
};

/// The leader announces a new ring and asks everyone in it to freeze and report.
struct Coordinator {
  static constexpr std::string_view name = "COORDINATOR";
  static constexpr bool recovery = true;
  static constexpr bool announces_view = true;
  std::vector<Peer> ring;
  std::vector<Peer> dead;
  Stamp at{};
  auto operator<=>(const Coordinator&) const = default;
  RINGCHECK_FIELDS(ring, dead, at)
};

/// The report: "I am inside", or else the timestamp of a waiting request if there is one.
struct Ok {
  static constexpr std::string_view name = "OK";
  static constexpr bool recovery = true;
  bool inside = false;
  std::optional<Timestamp> request{};
  Stamp at{};
  auto operator<=>(const Ok&) const = default;
  RINGCHECK_FIELDS(inside, request, at)
};

/// Everyone has reported. The ring runs again, and `holder` has the token.
struct Update {
  static constexpr std::string_view name = "UPDATE";
  static constexpr bool recovery = true;
  NodeId holder;
  Stamp at{};
  auto operator<=>(const Update&) const = default;
  RINGCHECK_FIELDS(holder, at)
};

// The rings.

struct Token {
  static constexpr std::string_view name = "TOKEN";
  static constexpr bool carries_token = true;
  Fence fence;
  Stamp at{};
  auto operator<=>(const Token&) const = default;
  RINGCHECK_FIELDS(fence, at)
};

/// Asks the previous node for the token.
struct RingRequest {
  static constexpr std::string_view name = "REQUEST";
  Stamp at{};
  auto operator<=>(const RingRequest&) const = default;
  RINGCHECK_FIELDS(at)
};

// The coordinator.

struct Request {
  static constexpr std::string_view name = "REQUEST";
  Timestamp timestamp;
  Stamp at{};
  auto operator<=>(const Request&) const = default;
  RINGCHECK_FIELDS(timestamp, at)
};

struct Grant {
  static constexpr std::string_view name = "GRANT";
  static constexpr bool carries_token = true;
  Fence fence;
  Stamp at{};
  auto operator<=>(const Grant&) const = default;
  RINGCHECK_FIELDS(fence, at)
};

struct Release {
  static constexpr std::string_view name = "RELEASE";
  static constexpr bool carries_token = true;
  Fence fence;
  Stamp at{};
  auto operator<=>(const Release&) const = default;
  RINGCHECK_FIELDS(fence, at)
};

/// The request is queued. It only informs the application.
struct Wait {
  static constexpr std::string_view name = "WAIT";
  Stamp at{};
  auto operator<=>(const Wait&) const = default;
  RINGCHECK_FIELDS(at)
};

}  // namespace ringcheck::messages

#pragma once

#include <optional>
#include <string>

#include "impl/lock/client/channel.hpp"
#include "impl/lock/client/promise.hpp"

namespace ringcheck::runtime {

/// How long a client that holds nothing waits for an answer that needs no other member.
inline constexpr std::chrono::seconds member_patience{3};

/// A client's connection to a member that has answered its `hello`, and that member's promise.
/// Reading an answer throws `MalformedLine`.
struct MemberLink {
  Channel channel;
  std::string place;  ///< The address or the folder, for messages.
  bool remote = false;
  bool has_alternative = false;  ///< The client knows of other members.
  /// The longest that a promise can be, which is the member's lease less the margin for drift.
  Duration lease{};
  Promise promise{};
  std::size_t refusals = 0;  ///< How many renewals in a row have said that it cannot serve.
  Time renewal_asked_at{};
  bool awaits_renewal = false;
  std::uint64_t last_request = 0;
  /// Why its locks are lost, once they are. The promise does not move from then on.
  std::optional<std::string> loss{};

  [[nodiscard]] bool serving() const { return refusals == 0; }
  [[nodiscard]] RequestId next_request() { return RequestId{++last_request}; }
  /// Asks for a renewal, unless one is awaited.
  void renew();
  /// Calls `renew` once every `period`. Returns when to call it again.
  Time renew_every(Duration period, Time now);
  /// Every line from the member goes through this. It acts on `renewed` and `lost`, and throws for
  /// `error`.
  void note(const Line& line);
  /// Takes a line `granted` for a request that was sent at `asked_at`, and returns its fence.
  [[nodiscard]] std::uint64_t take_grant(const Line& line, Time asked_at);
  /// Whether enough of the promise is left to start work under a grant.
  [[nodiscard]] bool is_fresh(Time now) const { return promise.holds(now + lease * 2 / 3); }

  /// For a client that waits and holds nothing. It tests the member now and then, and closes the
  /// channel if another connection would serve better. Returns when to call it again.
  Time watch_member(Time now);
  /// For such a client: the next line about `request`, unless `deadline` passes or the channel
  /// closes first.
  [[nodiscard]] std::optional<Line> await(RequestId request, Time deadline);
};

}  // namespace ringcheck::runtime

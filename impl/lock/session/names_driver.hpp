#pragma once

#include <deque>
#include <map>
#include <optional>

#include <ringcheck/detail/view.hpp>

#include "impl/lock/session/context.hpp"

// Runs the named locks during one session: it tells them of each new view, and turns their effects
// into payloads, fences and log records.

namespace ringcheck::runtime {

/// Every call may throw `FenceOverflow`.
class NamesDriver {
 public:
  /// `next_id` is the session's counter of messages, and must outlive it.
  NamesDriver(const DriverContext& context, Peer self, log::MessageId& next_id)
      : context_(context), self_(self), next_id_(&next_id) {}

  /// Call it after each handler run that leaves the protocol's node active.
  void follow(const detail::View& view);
  void deliver(Peer from, const Payload& payload);
  /// Takes the effects of a request or a release.
  void apply(Names::Effects effects, log::NamesRecord record = {});
  /// Sends what has been waiting for room on a link.
  void flush() {
    if (!unsent_.empty()) apply({});
  }

 private:
  void send(Peer to, std::deque<NameMessage>& messages, log::NamesRecord& record);

  DriverContext context_;
  Peer self_;
  log::MessageId* next_id_;
  std::optional<Epoch> followed_;
  std::map<Peer, std::deque<NameMessage>> unsent_;  ///< None is empty between two calls.
};

}  // namespace ringcheck::runtime

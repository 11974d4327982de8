#pragma once

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include <ringcheck/lock.hpp>

#include "impl/lock/session/member.hpp"

// Turns what happens to a member into `LockEvent`s, and keeps those that can repeat from flooding.

namespace ringcheck::runtime {

class EventQueue {
 public:
  /// At most this many `trouble` and `waiting` events are told in `flood_window`, all different.
  static constexpr std::size_t flood_limit = 30;
  static constexpr std::chrono::minutes flood_window{1};

  EventQueue(NodeId self, Time now) : self_(self), out_since_(now) {}

  void add(const Notice& notice);
  void add(LockEvent::Kind kind, std::string text, std::optional<NodeId> peer = {});
  /// Adds it unless it would repeat a recent one, or exceed the limit.
  void add_limited(Time now, LockEvent::Kind kind, std::string text,
                   std::optional<NodeId> peer = {});
  /// Says why the member is in no ring, once that has lasted. It is cheap to call often.
  void explain_wait(const Member& member, Time now);

  [[nodiscard]] bool empty() const { return events_.empty(); }
  [[nodiscard]] std::vector<LockEvent> take() { return std::exchange(events_, {}); }

 private:
  NodeId self_;
  std::vector<LockEvent> events_;

  std::string before_joining_;  ///< What the next `joined` event starts with.
  bool in_ring_ = false;
  bool leads_ = false;
  NodeSet reported_down_;
  Time out_since_;  ///< Or since it last looked for the reason.

  std::deque<std::pair<Time, std::string>> recent_;
  std::size_t left_out_ = 0;
};

}  // namespace ringcheck::runtime

#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "impl/lock/session/names_step.hpp"

// Where the lock runs a protocol's handlers: it gives one protocol node its inputs, holds it to the
// handler contract, and turns its effects into payloads, fences and log records.

namespace ringcheck::runtime {

/// Every call may throw `FenceOverflow`, or whatever a handler throws, or `std::invalid_argument`
/// if the protocol breaks its contract. The driver is of no use after that.
class Driver {
 public:
  Driver(const DriverContext& context, const Setup& setup, Generation generation);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  void start();
  /// Lease rule 7: while the node is joining, each incarnation that it learns of is sent the
  /// messages that `start` sent.
  void resend_join();
  /// Tells the node of the latest dead incarnation of each of `nodes`, unless it knows.
  void report_down(NodeSet nodes);
  void deliver(Peer from, Payload payload);
  /// Requests or releases as `wanted` says, and runs the timer and the node's messages to itself.
  void run_pending(bool wanted);
  /// Takes the effects of a request or a release of a name.
  void apply(Names::Effects effects);

  /// It has no members unless the protocol has `ring_view`.
  [[nodiscard]] RingView view() const;
  /// The packed fence, while the node is inside.
  [[nodiscard]] std::optional<std::uint64_t> fence() const { return fence_; }
  [[nodiscard]] Standing standing() const { return standing_; }
  [[nodiscard]] Time next_wake() const { return to_self_.empty() ? timer_due_ : context_.now; }

 private:
  struct JoinMessage {
    NodeId to;
    Payload payload;
  };

  void run(const detail::Input& input, log::MessageId received = 0);
  void run_names(const auto& call, log::NamesRecord record = {});
  void enter(std::optional<Fence> fence);
  void route(const detail::Outgoing& send, Payload payload);
  void report_standing(bool announces);
  void apply_request(bool wanted);
  void watch_timer();

  DriverContext context_;
  Peer self_;
  Generation generation_;
  std::shared_ptr<detail::AnyNode> node_;
  Standing standing_;
  Phase phase_ = Phase::idle;
  std::optional<std::uint64_t> fence_;

  log::MessageId next_id_ = 1;
  NamesDriver names_;
  std::deque<Payload> to_self_;
  std::vector<JoinMessage> join_messages_;
  Incarnations join_sent_to_;  ///< By node: the latest that has been sent `join_messages_`.

  std::uint64_t entries_ = 0;  ///< The longest chain of entries that this node has heard of.
  std::uint64_t entries_at_timer_ = 0;
  Duration hold_{};  ///< How long the timer waited last.
  Time timer_due_ = never;
};

}  // namespace ringcheck::runtime

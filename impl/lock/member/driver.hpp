#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "impl/lock/member/lease.hpp"
#include "impl/lock/member/links.hpp"

namespace ringcheck::runtime {

/// A handler entered with a fence that does not fit. None of its effects has been applied.
struct FenceOverflow : std::exception {
  explicit FenceOverflow(Epoch in) : epoch(in) {}
  Epoch epoch;
};

/// Runs one incarnation's protocol node: gives it its inputs, and applies its effects.
///
/// Every call may throw `FenceOverflow`, or whatever a handler throws, or `std::invalid_argument`
/// if the protocol breaks its contract. The driver is of no use after that.
class Driver {
 public:
  /// All of these must outlive the driver.
  struct Context {
    const Settings& settings;
    const Roll& roll;
    const Lease& lease;
    Links& links;
    Output& out;
    const Time& now;
  };

  Driver(Context context, const Setup& setup, Generation generation);

  void start();
  /// Rule 7: while the node is joining, each life that it learns of gets what `start` sent.
  void greet();
  /// Tells the node of the latest dead life of each of `nodes`, unless it knows.
  void report_down(NodeSet nodes);
  void deliver(Peer from, Parcel parcel);
  /// Requests or releases as `wanted` says, and runs the timer and the node's messages to itself.
  void settle(bool wanted);

  /// The packed fence, while the node is inside.
  [[nodiscard]] std::optional<std::uint64_t> fence() const { return fence_; }
  [[nodiscard]] Standing standing() const { return standing_; }
  [[nodiscard]] Time next_wake() const { return to_self_.empty() ? timer_due_ : context_.now; }

 private:
  struct Greeting {
    NodeId to;
    Parcel parcel;
  };

  void run(const detail::Input& input, log::MessageId received = 0);
  void enter(const detail::Reaction& reaction);
  void route(const detail::Outgoing& send, Parcel parcel);
  void narrate(bool announces);
  void follow(bool wanted);
  void watch_timer();

  Context context_;
  Peer self_;
  Generation generation_;
  std::shared_ptr<detail::AnyNode> node_;
  Standing standing_;
  Phase phase_ = Phase::idle;
  std::optional<std::uint64_t> fence_;

  log::MessageId next_id_ = 1;
  std::deque<Parcel> to_self_;
  std::vector<Greeting> greetings_;
  Lives greeted_;

  std::uint64_t entries_ = 0;  ///< The longest chain of entries that this node has heard of.
  std::uint64_t entries_at_timer_ = 0;
  Duration hold_{};
  Time timer_due_ = never;
};

}  // namespace ringcheck::runtime

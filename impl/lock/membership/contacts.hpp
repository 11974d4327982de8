#pragma once

#include <optional>
#include <string>
#include <vector>

#include "impl/lock/formats/frame.hpp"

// What has come from each other node lately. Safety rests on none of it: it is for the status,
// and explains why a node cannot join.

namespace ringcheck::runtime {

class Contacts {
 public:
  /// `settings` must outlive it.
  explicit Contacts(const Settings& settings) : settings_(&settings), all_(settings.nodes) {}

  void note(const Packet& packet, Time now);
  void note(const ForeignFrame& frame, Time now);

  [[nodiscard]] std::optional<Time> last_heard(NodeId node) const { return at(node).heard; }
  /// Whether it has been heard within the last lease, and has not said GOODBYE since.
  [[nodiscard]] bool reachable(NodeId node, Time now) const;
  /// Whether it has asked for a lease within the last one, and so is voting.
  [[nodiscard]] bool votes(NodeId node, Time now) const;
  [[nodiscard]] bool claims_to_be_member(NodeId node, Time now) const {
    return votes(node, now) && at(node).claim == LeaseClaim::member;
  }
  /// Why its frames are being refused. Empty if they are not.
  [[nodiscard]] std::string_view mismatch(NodeId node, Time now) const;

 private:
  struct Contact {
    std::optional<Time> heard{};
    Time heartbeat = Time::min();
    LeaseClaim claim{};
    bool gone = false;
    Incarnation incarnation = Incarnation::none;
    Time refused = Time::min();
    Time explained = Time::min();  ///< When `mismatch` last named the setting.
    std::string mismatch{};
  };

  [[nodiscard]] const Contact& at(NodeId node) const { return all_[node.index()]; }
  [[nodiscard]] bool lately(Time then, Time now) const { return then > now - settings_->lease; }

  const Settings* settings_;
  std::vector<Contact> all_;
};

}  // namespace ringcheck::runtime

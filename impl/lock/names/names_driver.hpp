#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "impl/lock/names/names.hpp"

// Runs the named locks during one session: it tells them of each new view, and sends their messages
// in batches as the links have room. It is a plain value, so that the explorer can check it.

namespace ringcheck::runtime {

/// What a `NamesDriver` works on: a member's session, or a node in the explorer.
class NamesHost {
 public:
  virtual ~NamesHost() = default;
  [[nodiscard]] virtual Names& names() = 0;
  /// Told of a handler's effects before any of them is sent. It may refuse them by throwing.
  virtual void accept(const Names::Effects& effects) = 0;
  /// The most messages that may go to `to` in one batch now.
  [[nodiscard]] virtual std::size_t room(Peer to) const = 0;
  virtual void send(Peer to, std::vector<NameMessage> batch) = 0;
};

class NamesDriver {
 public:
  /// Call it after each run of one of the protocol's handlers.
  ///
  /// Throws: `std::invalid_argument` if `view` breaks the rules of `ring_view`.
  void follow(Peer self, Standing standing, RingView view, NamesHost& host);
  void deliver(Peer from, const std::vector<NameMessage>& batch, NamesHost& host);
  /// Takes the effects of a request or a release, and sends all that the links have room for.
  void apply(Names::Effects effects, NamesHost& host);
  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }

  auto operator<=>(const NamesDriver&) const = default;

 private:
  std::optional<Epoch> followed_;
  std::map<Peer, std::deque<NameMessage>> unsent_;  ///< None is empty between two calls.
  RINGCHECK_FIELDS(followed_, unsent_)
};

}  // namespace ringcheck::runtime

#include "tests/mutants/traps.hpp"

#include <optional>
#include <ranges>
#include <utility>
#include <variant>
#include <vector>

#include <ringcheck/ring.hpp>

#include "tests/mutants/black_box.hpp"
#include "tests/mutants/mutants.hpp"

namespace ringcheck::mutants {
namespace {

/// The shipped ring, with what goes into and comes out of its handlers altered to undo one rule.
class TrappedRing : public Ring {
 public:
  TrappedRing(const Setup& setup, Trap trap) : Ring(setup), trap_(trap) {}

  void request(Out& out) {
    Out inner;
    Ring::request(inner);
    relay(inner, out);
  }

  template <class Body>
  void receive(Peer from, Body body, Out& out) {
    if (trap_ == Trap::no_epoch_check && !std::is_same_v<Body, messages::Coordinator>) {
      body.at.epoch = view().epoch();
    }
    Out inner;
    take(from, std::move(body), inner);
    relay(inner, out);
  }

  auto operator<=>(const TrappedRing&) const = default;

 private:
  [[nodiscard]] const detail::View& view() const { return shown_field<detail::View>(*this); }

  void take(Peer from, const messages::Token& body, Out& out) {
    if (trap_ == Trap::drops_while_frozen && standing() != Standing::active) return;
    Ring::receive(from, body, out);
  }

  void take(Peer from, const messages::New& body, Out& out) {
    // A late NEW makes the leader add the first life of that node that it does not know to be dead.
    while (trap_ == Trap::listens_to_the_dead && knows_down(from)) {
      from.incarnation = successor(from.incarnation);
    }
    Ring::receive(from, body, out);
  }

  void take(Peer from, messages::Coordinator body, Out& out) {
    if (trap_ == Trap::only_higher_epochs && body.at.epoch <= view().epoch()) return;
    if (trap_ == Trap::announces_no_deaths) body.dead.clear();
    if (trap_ == Trap::ring_only_in_update && standing() != Standing::joining) {
      next_ring_ = std::exchange(body.ring, view().ring());
    }
    if (trap_ == Trap::leads_before_update && standing() == Standing::joining) {
      pretend(from, body);
      pretend(from, messages::Update{from, body.at});
    }
    Ring::receive(from, body, out);
  }

  void take(Peer from, messages::Ok body, Out& out) {
    if (trap_ == Trap::ignores_who_is_inside) body.inside = false;
    Ring::receive(from, body, out);
  }

  // A second COORDINATOR of the same epoch sets the ring and takes the token.
  void take(Peer from, const messages::Update& body, Out& out) {
    const messages::Stamp now{.epoch = view().epoch(), .clock = {}};
    if (trap_ == Trap::update_clears_token && body.holder != view().self().node &&
        standing() != Standing::active) {
      pretend(from, messages::Coordinator{view().ring(), {}, now});
    }
    if (!next_ring_.empty()) {
      const auto token = shown_field<std::optional<Fence>>(*this);
      pretend(from, messages::Coordinator{std::exchange(next_ring_, {}), {}, now});
      if (token) pretend(from, messages::Token{*token, now});
    }
    Ring::receive(from, body, out);
  }

  /// Takes a message that nobody sent, and drops the answers.
  void pretend(Peer from, const auto& body) {
    Out dropped;
    Ring::receive(from, body, dropped);
  }

  /// Skips through rounds for as long as each admits a joiner. Returns the last one's messages.
  Out admit_every_joiner(Out round) {
    for (;;) {
      Ring ahead = *this;
      Out next;
      for (const Peer peer : view().ring() | std::views::drop(1)) {
        ahead.receive(peer, messages::Ok{.at = {view().epoch(), {}}}, next);
      }
      if (!first_sent<messages::Coordinator>(next)) return round;
      Ring::operator=(ahead);
      round = next;
    }
  }

  void relay(const Out& inner, Out& out) {
    const bool skips = trap_ == Trap::several_joiners && first_sent<messages::Coordinator>(inner);
    const auto forward = [&](const Out& from, bool announcements) {
      for (const auto& [to, life, message] : from.sends()) {
        if (std::holds_alternative<messages::Coordinator>(message) != announcements) continue;
        if (std::holds_alternative<messages::New>(message) &&
            trap_ == Trap::leaves_new_unanswered) {
          continue;
        }
        life ? out.send(Peer{to, *life}, message) : out.send(to, message);
      }
    };
    forward(inner, false);
    forward(skips ? admit_every_joiner(inner) : inner, true);
    if (inner.entries() == 0) return;
    const Fence fence = inner.fence().value();
    out.enter(trap_ == Trap::plain_counter_fence ? Fence{Epoch{}, fence.count()} : fence);
  }

  Trap trap_;
  std::vector<Peer> next_ring_;
};

}  // namespace

AnyModel trapped(Trap trap) {
  if (trap == Trap::forgets_reported_request) return coordinator_report_forgetter();
  return Model<TrappedRing>{"trapped-ring", trap};
}

}  // namespace ringcheck::mutants

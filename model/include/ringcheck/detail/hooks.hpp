#pragma once

#include <ringcheck/detail/erased.hpp>
#include <ringcheck/protocol.hpp>
#include <string>
#include <type_traits>
#include <vector>

// Finds a protocol's optional hooks by name, and those that it has but keeps private.

namespace ringcheck {
template <class P>
class Snapshot;
}

namespace ringcheck::detail {

// A hook counts as present if the name is there at all. One with the wrong signature then fails
// to compile, where a softer test would silently leave it out of the check.
//
// A private name is found by deriving from both `P` and a struct that has the name too: look-up
// ignores access, so the name is ambiguous exactly if `P` has it. A final class cannot be derived
// from, so `PrivateAccess` looks into those.
#define RINGCHECK_HOOK(Name, member, ...)                                                         \
  template <class P>                                                                              \
  concept Has##Name = requires { &P::member; } ||                                                 \
                      requires(P node, Peer peer, EffectsOf<P>& out, const Snapshot<P>& all,      \
                               const typename P::Message& message) { node.member(__VA_ARGS__); }; \
  struct Rival##Name {                                                                            \
    int member;                                                                                   \
  };                                                                                              \
  template <class P>                                                                              \
  concept Hides##Name =                                                                           \
      Derivable<P> && !Has##Name<P> && !requires { &Both<P, Rival##Name>::member; }

template <class P>
concept Derivable = std::is_class_v<P> && !std::is_final_v<P>;
template <class P, class Rival>
struct Both : P, Rival {};

RINGCHECK_HOOK(Request, request, out);
RINGCHECK_HOOK(Release, release, out);
RINGCHECK_HOOK(Start, start, out);
RINGCHECK_HOOK(Timer, timer, out);
RINGCHECK_HOOK(TimerArmed, timer_armed);
RINGCHECK_HOOK(PeerDown, peer_down, peer, out);
RINGCHECK_HOOK(KnowsDown, knows_down, peer);
RINGCHECK_HOOK(Standing, standing);
RINGCHECK_HOOK(RingView, ring_view);
RINGCHECK_HOOK(HoldsToken, holds_token);
RINGCHECK_HOOK(GainsToken, gains_token, peer, message);
RINGCHECK_HOOK(QueuedTickets, queued_tickets);
RINGCHECK_HOOK(WithinBound, within_bound);
RINGCHECK_HOOK(Claims, claims, std::size_t{});
RINGCHECK_HOOK(Registered, registered, all);
// Labels on a message.
RINGCHECK_HOOK(CarriesToken, carries_token);
RINGCHECK_HOOK(Recovery, recovery);
#undef RINGCHECK_HOOK

/// A friend of every class that has `RINGCHECK_FIELDS`. For any other, it sees only what is public.
struct PrivateAccess {
  struct StepHooks {
    bool start;
    bool start_is_data;
    bool timer;
    bool peer_down;
  };
  template <class P>
  static constexpr StepHooks step_hooks() {
    return {requires(P node, EffectsOf<P>& out) { node.start(out); },
            requires { requires std::is_member_object_pointer_v<decltype(&P::start)>; },
            requires(P node, EffectsOf<P>& out) { node.timer(out), node.timer_armed(); },
            requires(P node, Peer peer, EffectsOf<P>& out) {
              node.peer_down(peer, out), node.knows_down(peer);
            }};
  }
  template <class P>
  static constexpr bool lock_hooks() {
    return requires(P node, EffectsOf<P>& out) { node.request(out), node.release(out); };
  }
};

template <class P>
concept Requests = requires(P node, EffectsOf<P>& out) { node.request(out); };
template <class P>
concept Releases = requires(P node, EffectsOf<P>& out) { node.release(out); };
/// It looks like a lock, so it must not be checked as a protocol that has none.
template <class P>
concept MeantAsLock = Requests<P> || Releases<P> || PrivateAccess::lock_hooks<P>() ||
                      ((HasRequest<P> || HidesRequest<P>) && (HasRelease<P> || HidesRelease<P>));

template <class Body>
concept MarkedRecovery = requires { requires Body::recovery; };
template <class Body>
concept MarkedAnnouncement = requires { requires Body::announces_view; };
template <class Body>
concept MarkedToken = requires { requires Body::carries_token; };

template <class P, class... Bodies>
std::vector<PrivateHook> private_hooks(const std::variant<Bodies...>* /*tag*/) {
  std::vector<PrivateHook> found;
  const auto add = [&](bool hidden, const char* name, bool essential) {
    if (hidden) found.push_back({name, essential});
  };
  constexpr auto seen = PrivateAccess::step_hooks<P>();
  add((HidesStart<P> && !seen.start_is_data) || (seen.start && !HasStart<P>), "start", true);
  // Half of a pair is no hook, but a member that happens to have the name.
  add((HidesTimer<P> && HidesTimerArmed<P>) || (seen.timer && !HasTimer<P>),
      "timer and timer_armed", true);
  add((HidesPeerDown<P> && HidesKnowsDown<P>) || (seen.peer_down && !HasPeerDown<P>),
      "peer_down and knows_down", true);
  add(HidesGainsToken<P>, "gains_token", HasHoldsToken<P>);
  add((HidesCarriesToken<Bodies> || ...), "carries_token", HasHoldsToken<P> && !HasGainsToken<P>);
  add((HidesRecovery<Bodies> || ...), "recovery", false);
  add(HidesStanding<P>, "standing", false);
  add(HidesRingView<P>, "ring_view", false);
  add(HidesHoldsToken<P>, "holds_token", false);
  add(HidesQueuedTickets<P>, "queued_tickets", false);
  add(HidesWithinBound<P>, "within_bound", false);
  add(HidesClaims<P>, "claims", false);
  add(HidesRegistered<P>, "registered", false);
  return found;
}

}  // namespace ringcheck::detail

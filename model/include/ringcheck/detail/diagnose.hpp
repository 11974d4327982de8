#pragma once

#include <concepts>
#include <type_traits>
#include <variant>

#include <ringcheck/detail/adapter.hpp>
#include <ringcheck/detail/roles.hpp>

// A type that is not quite a protocol gets one error for each mistake, which says what to write.
// Each function also returns whether all was well, so that its caller can stop there and spare the
// reader the errors that would follow from the first.

namespace ringcheck::detail {

namespace probe {

struct Inherited {};
/// Loses to a comparison that was written for `T`, and beats one that was written for its base.
template <class T>
  requires std::is_class_v<T>
Inherited operator<=>(const T&, const T&);

/// A base's comparison cannot see what `T` adds, so states that differ would be checked as one.
template <class T>
concept InheritsOrder = !std::is_empty_v<T> && requires(const T& value) {
  { value <=> value } -> std::same_as<Inherited>;
};

}  // namespace probe

template <class T>
consteval bool diagnose_own_order() {
  constexpr bool own = !probe::InheritsOrder<T>;
  static_assert(own,
                "a derived node or message needs a defaulted operator<=> of its own, because its "
                "base's would miss the members that it adds");
  return own;
}

/// Some of the `Classes` has to take it.
template <class Body, class... Classes>
consteval bool diagnose_message() {
  constexpr bool ordered = std::three_way_comparable<Body>;
  static_assert(ordered, "each message needs `auto operator<=>(const Body&) const = default;`");
  constexpr bool handled = (Receives<Classes, Body> || ...);
  static_assert(handled,
                "each message needs a public handler "
                "`void receive(NodeId from, const Body&, Effects<Message>& out)`");
  if constexpr (ordered && handled) return diagnose_own_order<Body>();
  return false;
}

template <class P, class Body>
concept ReceivesWithCopy =
    requires(P node, Peer from, const Body& body) { node.receive(from, body, EffectsOf<P>{}); };

template <class P, class... Bodies>
consteval bool diagnose_effects(const std::variant<Bodies...>* /*tag*/) {
  // A lock that loses its sends deadlocks, but another protocol would just pass.
  constexpr bool keeps_effects =
      MeantAsLock<P> ||
      !((ReceivesWithCopy<P, Bodies> || ...) || requires(P node) { node.start(EffectsOf<P>{}); } ||
        requires(P node) { node.timer(EffectsOf<P>{}); } ||
        requires(P node) { node.peer_down(Peer{}, EffectsOf<P>{}); });
  static_assert(
      keeps_effects,
      "each handler must take `Effects<Message>&`, as what it sends through a copy is lost");
  return keeps_effects;
}

template <class... Classes, class... Bodies>
consteval bool diagnose_messages(const std::variant<Bodies...>* tag) {
  return (diagnose_effects<Classes>(tag) && ...) && (diagnose_message<Bodies, Classes...>() && ...);
}

template <class P>
consteval bool diagnose_node() {
  using State = typename CheckedState<P>::Type;
  constexpr bool described = std::copyable<State> && std::three_way_comparable<State> &&
                             !std::is_pointer_v<State> &&
                             (HasCheckedState<P> || !requires(P& node) { node.checked_state(); });
  static_assert(described,
                "checked_state() must be const, and return a value that can be copied and has "
                "`auto operator<=>(const State&) const = default;`");
  constexpr bool requests = Requests<P> || !MeantAsLock<P>;
  static_assert(requests,
                "a lock needs a public `void request(Effects<Message>& out)`; in a protocol that "
                "is no lock, give `release` another name");
  constexpr bool releases = Releases<P> || !MeantAsLock<P>;
  static_assert(releases,
                "a lock needs a public `void release(Effects<Message>& out)`; in a protocol that "
                "is no lock, give `request` another name");
  if constexpr (described && requests && releases)
    return diagnose_own_order<std::conditional_t<IsRebuilt<P>, State, P>>();
  return false;
}

template <class P>
consteval bool diagnose_hooks() {
  constexpr bool timer_whole = HasTimer<P> == HasTimerArmed<P>;
  static_assert(timer_whole,
                "a protocol with a timer needs both `timer(out)` and `timer_armed() const`");
  constexpr bool recovery_whole = HasPeerDown<P> == HasKnowsDown<P>;
  static_assert(
      recovery_whole,
      "a protocol that recovers needs both `peer_down(peer, out)` and `knows_down(peer)`");
  bool fits = timer_whole && recovery_whole;

// NOLINTBEGIN(bugprone-macro-parentheses): a concept's name cannot have them.
#define RINGCHECK_SIGNATURE(Has, Result, call, signature)                                       \
  {                                                                                             \
    constexpr bool callable =                                                                   \
        !Has<P> || requires(P node, const P& seen, Peer peer, EffectsOf<P>& out,                \
                            const typename P::Message& message) { static_cast<Result>(call); }; \
    static_assert(callable, "this hook must be declared as `" signature "`");                   \
    fits = fits && callable;                                                                    \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  RINGCHECK_SIGNATURE(HasStart, void, node.start(out), "void start(Effects<Message>& out)")
  RINGCHECK_SIGNATURE(HasTimer, void, node.timer(out), "void timer(Effects<Message>& out)")
  RINGCHECK_SIGNATURE(HasTimerArmed, bool, seen.timer_armed(), "bool timer_armed() const")
  RINGCHECK_SIGNATURE(HasPeerDown, void, node.peer_down(peer, out),
                      "void peer_down(Peer peer, Effects<Message>& out)")
  RINGCHECK_SIGNATURE(HasKnowsDown, bool, seen.knows_down(peer), "bool knows_down(Peer) const")
  RINGCHECK_SIGNATURE(HasStanding, Standing, seen.standing(), "Standing standing() const")
  RINGCHECK_SIGNATURE(HasRingView, RingView, seen.ring_view(), "RingView ring_view() const")
  RINGCHECK_SIGNATURE(HasHoldsToken, bool, seen.holds_token(), "bool holds_token() const")
  RINGCHECK_SIGNATURE(HasGainsToken, bool, seen.gains_token(peer, message),
                      "bool gains_token(Peer from, const Message&) const")
  RINGCHECK_SIGNATURE(HasQueuedTickets, std::vector<Ticket>, seen.queued_tickets(),
                      "std::vector<Ticket> queued_tickets() const")
  RINGCHECK_SIGNATURE(HasWithinBound, bool, seen.within_bound(), "bool within_bound() const")
  RINGCHECK_SIGNATURE(HasClaims, Claims, P::claims(std::size_t{}),
                      "static Claims claims(std::size_t nodes)")
#undef RINGCHECK_SIGNATURE
  return fits;
}

template <class P>
concept HasMessages = requires { requires is_variant<typename P::Message>; };

/// Whether a `Model` of these classes can be made with these settings. With roles, a class may do
/// without the settings.
template <class... Settings, class First, class... Others>
consteval bool diagnose(const Roles<First, Others...>* /*tag*/) {
  constexpr auto can_make = []<class P>(P* /*tag*/) {
    return std::is_constructible_v<P, const Setup&, const Settings&...> ||
           (sizeof...(Others) > 0 && std::is_constructible_v<P, const Setup&>);
  };
  constexpr bool constructible =
      (can_make(static_cast<First*>(nullptr)) && ... && can_make(static_cast<Others*>(nullptr)));
  static_assert(constructible,
                "a protocol needs a public constructor that takes a `const ringcheck::Setup&`, "
                "followed by the settings that were given to Model");
  constexpr bool has_messages = HasMessages<First> && (HasMessages<Others> && ...);
  static_assert(
      has_messages,
      "a protocol needs a public `using Message = std::variant<...>;`, even for one message");
  if constexpr (has_messages) {
    using Message = typename First::Message;
    constexpr bool shared = (std::is_same_v<Message, typename Others::Message> && ...);
    static_assert(shared, "all classes of Roles<...> need the same `Message` variant");
    if constexpr (shared) {
      return constructible && (diagnose_node<First>() && ... && diagnose_node<Others>()) &&
             (diagnose_hooks<First>() && ... && diagnose_hooks<Others>()) &&
             diagnose_messages<First, Others...>(static_cast<const Message*>(nullptr));
    }
  }
  return false;
}

template <class M, class Event>
concept Observes = requires(M monitor, const Event& event) { monitor.observe(NodeId{}, event); };

template <class M, class... Events>
consteval bool observes_all(const std::variant<Events...>* /*tag*/) {
  return (Observes<M, Events> && ...);
}

template <class M>
consteval bool diagnose_monitor() {
  constexpr bool fits = requires {
    requires std::copyable<M> && std::three_way_comparable<M>;
    requires observes_all<M>(static_cast<const typename M::Event*>(nullptr));
  };
  static_assert(fits,
                "a monitor must be copyable, with a defaulted operator<=>, `using Event = "
                "std::variant<...>;` and `void observe(NodeId, const E&)` for each event");
  if constexpr (fits) return diagnose_own_order<M>();
  return false;
}

}  // namespace ringcheck::detail

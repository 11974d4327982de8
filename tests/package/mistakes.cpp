// This file must not compile. Each mistake has to give the one error that its comment quotes, and
// mistakes_test.py checks that there is no other.

#include <ringcheck/model.hpp>

using ringcheck::Model;
using ringcheck::NodeId;
using ringcheck::Setup;

struct Ping {
  auto operator<=>(const Ping&) const = default;
};
struct Pong {
  auto operator<=>(const Pong&) const = default;
};
struct Unordered {};

template <class... Bodies>
struct Sound {
  using Message = std::variant<Bodies...>;
  using Out = ringcheck::Effects<Message>;
  explicit Sound(const Setup& /*setup*/) {}
  void request(Out& out) { out.enter(); }
  void release(Out& /*out*/) {}
  void receive(NodeId /*from*/, const Ping& /*ping*/, Out& /*out*/) {}
  void receive(NodeId /*from*/, const Unordered& /*body*/, Out& /*out*/) {}
  auto operator<=>(const Sound&) const = default;
};
using Base = Sound<Ping>;
const Model<Base> sound("sound");

// error: needs a public `using Message = std::variant<...>;`
struct NoVariant : Base {
  using Base::Base;
  using Message = Ping;
};
const Model<NoVariant> no_variant("");

// error: needs a public constructor
const Model<Base> unwanted_setting("", 7);

// error: checked_state() must be const
struct UnorderedState : Base {
  using Base::Base;
  [[nodiscard]] Unordered checked_state() const { return {}; }
};
const Model<UnorderedState> unordered_state("");

// error: checked_state() must be const
struct StateNotConst : Base {
  using Base::Base;
  int checked_state() { return 0; }
};
const Model<StateNotConst> state_not_const("");

// error: an event needs
void emit_unordered() { ringcheck::emit(Unordered{}); }

// error: a monitor must be
const auto deaf_monitor = Model<Base>("").monitor(Ping{});

// error: a monitor with a name needs
const auto silent_monitor = Model<Base>("").monitor("", Pong{});

// error: need the same `Message` variant
const Model<ringcheck::Roles<Base, Sound<Ping, Pong>>> two_variants("");

// error: name one of the classes
const auto role_without_roles = Model<Base>("").role<Base>("", 1);

// error: this fits several roles
struct Twin : Base {
  using Base::Base;
  auto operator<=>(const Twin&) const = default;
};
const auto action_of_two_roles = Model<ringcheck::Roles<Base, Twin>>("").action(
    "", [](const Base&) { return true; }, &Base::request);

// error: needs a public `void request(
struct RequestWithoutEffects : Base {
  using Base::Base;
  void request() {}
};
const Model<RequestWithoutEffects> request_without_effects("");

// error: needs a public `void release(
class PrivateRelease : public Base {
  using Base::Base;
  using Base::release;
};
const Model<PrivateRelease> private_release("");

// error: each message needs a public handler
// names: Pong
const Model<Sound<Ping, Pong>> no_handler("");

// error: each message needs `auto operator<=>
// names: Unordered
const Model<Sound<Ping, Unordered>> unordered_message("");

// error: needs both `timer(out)` and `timer_armed() const`
struct TimerNeverArmed : Base {
  using Base::Base;
  void timer(Out& /*out*/) {}
};
const Model<TimerNeverArmed> timer_never_armed("");

// error: must be declared as `bool holds_token() const`
struct HookNotConst : Base {
  using Base::Base;
  bool holds_token() { return true; }
};
const Model<HookNotConst> hook_not_const("");

// error: an action's guard must be
const auto guard_of_text =
    Model<Base>("").action("", [](const Base&) { return 1.5; }, &Base::request);

// error: an action's handler must be
const auto handler_without_argument =
    Model<Base>("").fair_action("", [](const Base&) { return std::vector{1}; }, &Base::request);

// error: an action's handler must be
const auto handler_of_a_copy = Model<Base>("").action(
    "", [](const Base&) { return true; }, [](auto /*node*/, auto& /*out*/) {});

// error: each handler must take `Effects<Message>&`
struct SendsThroughACopy {
  using Message = std::variant<Ping>;
  explicit SendsThroughACopy(const Setup& /*setup*/) {}
  void receive(NodeId from, const Ping& ping, ringcheck::Effects<Message> out) {
    out.send(from, ping);
  }
  auto operator<=>(const SendsThroughACopy&) const = default;
};
const Model<SendsThroughACopy> sends_through_a_copy("");

// error: durable() takes data members
const auto durable_function = Model<Base>("").durable(&Base::request);

// error: initial_states() takes a function
const auto states_without_nodes = Model<Base>("").initial_states(std::vector{1}, &Base::request);

// error: a pairwise invariant must be callable as
const auto pairwise_of_one =
    Model<Base>("").pairwise_invariant("", [](const Base&) { return true; });

// error: a step invariant must be callable as
const auto step_giving_text =
    Model<Base>("").step_invariant("", [](const auto&, const auto&) { return "wrong"; });

// error: a property must be callable as
const auto property_of_one_node = Model<Base>("").invariant("", [](const Base&) { return true; });

#pragma once

// The view change, by which the shipped protocols survive crashes, restarts and joins. When the
// ring changes, its leader freezes everyone with COORDINATOR, waits for each OK, and only then
// makes one token for the new epoch with UPDATE. This is the flush of virtual synchrony.
// docs/protocols.md numbers the rules that are cited here, and says what breaks without each.

#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>

#include <ringcheck/detail/adapter.hpp>
#include <ringcheck/detail/assert.hpp>
#include <ringcheck/detail/view.hpp>
#include <ringcheck/messages.hpp>
#include <ringcheck/protocol.hpp>

/// `RINGCHECK_FIELDS` for a protocol with a member `view_change_`. That member's fields get no
/// prefix, because saved traces name them without one.
#define RINGCHECK_FIELDS_AND_VIEW_CHANGE(...)                            \
 public:                                                                 \
  static constexpr std::string_view ringcheck_names() {                  \
    return #__VA_ARGS__ ", standing, view, missing, holder";             \
  }                                                                      \
  auto ringcheck_fields() const {                                        \
    return std::tuple_cat(std::tie(__VA_ARGS__), view_change_.fields()); \
  }

namespace ringcheck::detail {

/// One node's part in the view change. A protocol owns one, and moves its token only while that is
/// `active()`. Each `out` is anything that has the `send` of `Effects`.
class ViewChange {
 public:
  /// The messages of a protocol whose own are `Bodies`.
  template <class... Bodies>
  using MessageWith =
      std::variant<Bodies..., messages::New, messages::Coordinator, messages::Ok, messages::Update>;

  /// What one input to the view change means for its owner.
  struct Change {
    bool froze = false;                ///< All that it held, asked for or queued is void.
    bool reported = false;             ///< Its report has gone to the leader since then.
    std::optional<Fence> new_token{};  ///< Set if it is the holder in the new epoch.

    void apply_to(std::optional<Fence>& token) const {
      // Rule 2: only a freeze takes a token away. The new token may get here before UPDATE does.
      if (froze) token.reset();
      if (!token) token = new_token;
    }
  };

  explicit ViewChange(const Setup& setup)
      : view_(setup), standing_(setup.founders.empty() ? Standing::joining : Standing::active) {}

  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] Standing standing() const { return standing_; }
  [[nodiscard]] RingView ring_view() const { return {view_.epoch(), view_.ring()}; }
  [[nodiscard]] bool active() const { return standing_ == Standing::active; }

  /// Whether the owner should take a message of any kind. Rule 3: being frozen is no reason not to.
  template <class Body>
  [[nodiscard]] bool accepts(Peer from, const Body& body) const {
    if (view_.knows_down(from)) return false;  // Rule 5: the dead are not heard.
    // Rule 13: only these two cross epochs. Rule 4: COORDINATOR does so even from a lower one.
    return std::is_same_v<Body, messages::New> || std::is_same_v<Body, messages::Coordinator> ||
           body.at.epoch == view_.epoch();
  }

  /// The hook of that name, for an owner that does or does not hold a token already.
  [[nodiscard]] bool gains_token(Peer from, const auto& message, bool holds_token) const {
    const auto valid = [&]<class Body>(const Body& body) {
      if constexpr (std::is_same_v<Body, messages::Update>) {
        return accepts(from, body) && body.holder == view_.self().node && !holds_token;
      } else {
        return accepts(from, body) && MarkedToken<Body>;
      }
    };
    return std::visit(valid, message);
  }

  /// Sends a message of any kind, stamped with the current epoch.
  void send(auto to, auto body, auto&& out) const {
    body.at.epoch = view_.epoch();
    out.send(to, std::move(body));
  }

  void start(auto&& out) const {
    if (standing_ != Standing::joining) return;
    for (const NodeId node : view_.configured().without(view_.self())) {
      send(node, messages::New{}, out);
    }
  }

  [[nodiscard]] Change peer_down(Peer peer, auto&& out) {
    view_.mark_dead(peer);
    return lead({}, out);
  }

  /// Takes one of the view change's own messages that `accepts` has let through. `report` is the
  /// owner's answer, should the leader ask. Rule 1: it has to say whether the owner is inside.
  template <class Body>
  [[nodiscard]] Change receive(Peer from, const Body& body, const messages::Ok& report,
                               auto&& out) {
    Change change;
    if constexpr (std::is_same_v<Body, messages::New>) {
      // Rule 10: a joiner answers, since its own NEW may have reached only nodes that have died.
      if (view_.mark_joining(from) && standing_ == Standing::joining) {
        send(from.node, messages::New{}, out);
      }
    } else if constexpr (std::is_same_v<Body, messages::Coordinator>) {
      view_.install(body.at.epoch, body.ring);
      for (const Peer peer : body.dead) view_.mark_dead(peer);
      change = freeze();
      send(from, report, out);
      change.reported = true;
    } else if constexpr (std::is_same_v<Body, messages::Ok>) {
      missing_.erase(from);
      if (body.inside) holder_ = from;  // Rule 1: whoever is inside gets the new token.
    } else if (!view_.ring().empty()) {
      change.new_token = resume(body.holder);
    }
    return lead(change, out);
  }

  [[nodiscard]] auto fields() const { return std::tie(standing_, view_, missing_, holder_); }
  auto operator<=>(const ViewChange&) const = default;

 private:
  /// If this node is the leader, starts and finishes rounds until it has to wait for someone.
  Change lead(Change change, auto& out) {
    // Rule 8: a joiner does not lead before its first UPDATE.
    while (standing_ != Standing::joining && view_.leads()) {
      // Rule 9: a round admits one joiner.
      if (view_.remove_dead() || (active() && view_.admit_one())) {
        change = freeze();
        start_round(out);
      } else if (!active() && missing_.empty()) {
        send_to_members(messages::Update{holder_}, out);
        change.new_token = resume(std::exchange(holder_, NodeId{}));
      } else {
        RINGCHECK_ASSERT(view_.head() == view_.self());
        break;
      }
    }
    RINGCHECK_ASSERT(!active() || !view_.ring().empty());
    RINGCHECK_ASSERT(standing_ != Standing::joining || (missing_.empty() && !change.new_token));
    return change;
  }

  void start_round(auto& out) {
    holder_ = view_.self();
    missing_ = {};
    for (const Peer peer : view_.ring()) {
      if (peer != view_.self()) missing_.insert(peer);
    }
    // Rules 7 and 6: the ring and the dead travel now, before anyone resumes.
    send_to_members(messages::Coordinator{view_.ring(), view_.dead()}, out);
  }

  void send_to_members(const auto& body, auto& out) const {
    for (const Peer peer : view_.ring()) {
      if (peer != view_.self()) send(peer, body, out);
    }
  }

  Change freeze() {
    if (active()) standing_ = Standing::frozen;
    return {.froze = true};
  }

  /// Returns the new epoch's token if this node is its holder.
  std::optional<Fence> resume(NodeId holder) {
    standing_ = Standing::active;
    if (holder != view_.self().node) return std::nullopt;
    return Fence{view_.epoch()};  // Rule 11: the epoch puts its fences above all earlier ones.
  }

  View view_;
  Standing standing_;
  NodeSet missing_;  ///< At a frozen leader: who has yet to report.
  NodeId holder_;    ///< At a frozen leader: who will get the token.
};

}  // namespace ringcheck::detail

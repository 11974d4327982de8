#include <algorithm>
#include <variant>

#include "impl/protocols/published/published.hpp"

namespace ringcheck {
namespace {

struct Token {
  static constexpr std::string_view name = "TOKEN";
  static constexpr bool carries_token = true;
  auto operator<=>(const Token&) const = default;
};

struct RingRequest {
  static constexpr std::string_view name = "REQUEST";
  auto operator<=>(const RingRequest&) const = default;
};

/// The ring that Abdul Razak Khatib describes. docs/protocols.md compares it with ours.
class RingAsPublished {
 public:
  using Message = std::variant<Token, RingRequest>;
  using Out = Effects<Message>;

  explicit RingAsPublished(const Setup& setup)
      : next_((setup.self.node.index() + 1) % setup.nodes),
        previous_((setup.self.node.index() + setup.nodes - 1) % setup.nodes),
        token_(setup.first()) {}

  void request(Out& out) {
    phase_ = Phase::waiting;
    if (!token_) out.send(previous_, RingRequest{});
    use_token(out);
  }

  void release(Out& out) {
    phase_ = Phase::idle;
    use_token(out);
  }

  void receive(NodeId /*from*/, const Token& /*token*/, Out& out) {
    token_ = true;
    use_token(out);
  }

  // The flaw: only a holder stops a request, and the token may be on a link whenever one comes by.
  void receive(NodeId /*from*/, const RingRequest& /*request*/, Out& out) {
    pending_ = std::min(pending_ + 1, most_pending);
    if (!token_) out.send(previous_, RingRequest{});
    use_token(out);
  }

  [[nodiscard]] bool holds_token() const { return token_; }
  /// What a request would cost if it went round at most once, and the token likewise.
  [[nodiscard]] static Claims claims(std::size_t nodes) {
    return {.messages_per_request = 2 * static_cast<unsigned>(nodes - 1)};
  }
  auto operator<=>(const RingAsPublished&) const = default;

 private:
  /// The published counter has no limit. With one, the endless run comes back to a state that it
  /// has been in, and can be shown as a loop. Any limit above 0 still serves every waiter.
  static constexpr unsigned most_pending = 2;

  void use_token(Out& out) {
    if (!token_ || phase_ == Phase::inside) return;
    if (phase_ == Phase::waiting) {
      phase_ = Phase::inside;
      out.enter();
    } else if (pending_ > 0) {
      --pending_;
      token_ = false;
      out.send(next_, Token{});
    }
  }

  NodeId next_;
  NodeId previous_;
  Phase phase_ = Phase::idle;
  bool token_;
  unsigned pending_ = 0;
  RINGCHECK_FIELDS(token_, pending_)
};

}  // namespace

AnyModel ring_as_published() { return Model<RingAsPublished>{"ring-as-published"}; }

}  // namespace ringcheck

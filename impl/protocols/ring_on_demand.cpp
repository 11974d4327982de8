#include <ringcheck/ring_on_demand.hpp>

namespace ringcheck {

RingOnDemand::RingOnDemand(const Setup& setup) : view_change_(setup) {
  if (setup.first()) token_.emplace();
}

void RingOnDemand::request(Out& out) {
  phase_ = Phase::waiting;
  use_or_fetch_token(out);
}

void RingOnDemand::release(Out& out) {
  phase_ = Phase::idle;
  use_or_fetch_token(out);
}

void RingOnDemand::on(Peer /*from*/, const messages::Token& token, Out& out) {
  token_ = token.fence;
  asked_ = false;
  use_or_fetch_token(out);
}

void RingOnDemand::on(Peer /*from*/, const messages::RingRequest& /*request*/, Out& out) {
  owed_ = true;
  use_or_fetch_token(out);
}

void RingOnDemand::follow(const detail::ViewChange::Change& change, Out& out) {
  change.apply_to(token_);
  // Neighbours may have changed, so whoever still waits asks again.
  if (change.froze) asked_ = owed_ = false;
  use_or_fetch_token(out);
}

void RingOnDemand::use_or_fetch_token(Out& out) {
  if (!view_change_.active()) return;
  if (token_ && phase_ == Phase::waiting) {
    phase_ = Phase::inside;
    token_ = token_->next();
    out.enter(token_);
  } else if (token_ && phase_ == Phase::idle && owed_) {
    view_change_.send(view_change_.view().next(), messages::Token{*token_}, out);
    token_.reset();
    owed_ = false;
  } else if (!token_ && !asked_ && (phase_ == Phase::waiting || owed_)) {
    view_change_.send(view_change_.view().previous(), messages::RingRequest{}, out);
    asked_ = true;
  }
}

Claims RingOnDemand::claims(std::size_t nodes) {
  // At worst the request passes every other node, and each uses the token on its way back.
  const auto others = static_cast<unsigned>(nodes - 1);
  return {.overtaking = others,
          .messages_per_request = 2 * others,
          .wait = WaitBound{.deliveries = 2 * others, .sections = others}};
}

}  // namespace ringcheck

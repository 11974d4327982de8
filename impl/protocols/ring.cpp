#include <ringcheck/ring.hpp>

namespace ringcheck {

Ring::Ring(const Setup& setup) : view_change_(setup) {
  if (setup.first()) token_.emplace();
}

void Ring::request(Out& out) {
  phase_ = Phase::waiting;
  try_to_enter(out);
}

void Ring::release(Out& out) {
  phase_ = Phase::idle;
  timer(out);  // Passing the token on at once is what limits a node to one entry per visit.
}

void Ring::on(Peer /*from*/, const messages::Token& token, Out& out) {
  token_ = token.fence;
  try_to_enter(out);
}

bool Ring::timer_armed() const {
  return view_change_.active() && token_ && phase_ == Phase::idle && !view_change_.view().alone();
}

void Ring::timer(Out& out) {
  if (!timer_armed()) return;
  view_change_.send(view_change_.view().next(), messages::Token{token_.value()}, out);
  token_.reset();
}

void Ring::follow(const detail::ViewChange::Change& change, Out& out) {
  change.apply_to(token_);
  try_to_enter(out);
}

void Ring::try_to_enter(Out& out) {
  if (!view_change_.active() || !token_ || phase_ != Phase::waiting) return;
  phase_ = Phase::inside;
  token_ = token_->next();
  out.enter(token_);
}

Claims Ring::claims(std::size_t nodes) {
  // At worst the token has just left. Each other node holds it idle, and then uses it.
  const auto others = static_cast<unsigned>(nodes - 1);
  return {.overtaking = others,
          .wait = WaitBound{.deliveries = others + 1, .sections = others, .holds = others}};
}

}  // namespace ringcheck

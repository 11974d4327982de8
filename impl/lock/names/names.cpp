#include "impl/lock/names/names.hpp"

#include <algorithm>

#include <ringcheck/detail/assert.hpp>

namespace ringcheck::runtime {

void Names::follow(Peer self, Epoch epoch, const std::vector<Peer>& ring, Effects& out) {
  RINGCHECK_ASSERT(std::ranges::find(ring, self) != ring.end());
  suspend();
  self_ = self;
  epoch_ = epoch;
  head_ = ring.front();
  if (head_ == self_) {
    for (const Peer peer : ring) missing_.insert(peer);
    last_fence_ = Fence{epoch};  // Name rule 4: this is above every fence of an earlier epoch.
  }
  report(out);
  deliver_to_self(out);
}

void Names::suspend() {
  head_.reset();
  missing_ = {};
  deferred_.clear();
  loans_.clear();
  last_fence_ = {};
  // No answer will come, so there is nothing to remember of a request that was withdrawn.
  std::erase_if(own_, [](const auto& it) { return it.second.wish == Wish::none; });
}

void Names::lapse() {
  suspend();
  std::erase_if(own_, [](const auto& it) { return it.second.stage == Stage::inside; });
}

void Names::take_back(const Effects& effects) {
  for (const auto& [name, fence] : effects.entered) own_.at(name).stage = Stage::requested;
}

void Names::request(const std::string& name, Wish wish, Effects& out) {
  RINGCHECK_ASSERT(wish != Wish::none);
  const auto [place, is_new] = own_.try_emplace(name);
  Own& own = place->second;
  if (own.wish != Wish::none) return;
  own.wish = wish;
  // Name rule 5: while an answer is due, a second request would make it ambiguous.
  if (is_new) ask(name, own, out);
  deliver_to_self(out);
}

void Names::give_up(const std::string& name, Effects& out) {
  const auto place = own_.find(name);
  if (place == own_.end()) return;
  Own& own = place->second;
  if (own.stage == Stage::inside) {
    out.released.push_back(name);
    tell_head(Kind::release, name, out);
  } else if (own.stage == Stage::requested) {
    tell_head(Kind::withdraw, name, out);
  }
  if (own.stage == Stage::inside || !head_) {
    own_.erase(place);
  } else {
    own = {Wish::none, Stage::withdrawn};
  }
  deliver_to_self(out);
}

void Names::receive(Peer from, const NameMessage& message, Effects& out) {
  // Name rule 3: the report has taken the place of all that was in flight in an earlier epoch.
  if (!head_ || message.epoch != epoch_) return;
  if (message.kind >= Kind::grant) {
    if (from == head_) on_answer(message, out);
  } else if (head_ == self_) {
    on_client_message(from, message, out);
  }
  deliver_to_self(out);
}

Phase Names::phase(const std::string& name) const {
  const auto place = own_.find(name);
  if (place == own_.end() || place->second.wish == Wish::none) return Phase::idle;
  return place->second.stage == Stage::inside ? Phase::inside : Phase::waiting;
}

bool Names::holds_any() const {
  return std::ranges::any_of(own_, [](const auto& it) { return it.second.stage == Stage::inside; });
}

// Name rule 1: the head of a new epoch knows only what it is told.
void Names::report(Effects& out) {
  for (const auto& [name, own] : own_) {
    if (own.stage == Stage::inside) tell_head(Kind::hold, name, out);
  }
  tell_head(Kind::reported, {}, out);
  for (auto& [name, own] : own_) {
    if (own.stage != Stage::inside) ask(name, own, out);
  }
}

void Names::ask(const std::string& name, Own& own, Effects& out) {
  own.stage = own.wish == Wish::if_free ? Stage::tried : Stage::requested;
  tell_head(Kind::request, name, out);
  if (own.stage == Stage::tried) tell_head(Kind::withdraw, name, out);
}

void Names::tell_head(Kind kind, const std::string& name, Effects& out) {
  if (head_) out.sends.emplace_back(*head_, NameMessage{kind, epoch_, name});
}

void Names::on_answer(const NameMessage& answer, Effects& out) {
  const auto place = own_.find(answer.name);
  if (place == own_.end() || place->second.stage == Stage::inside) return;
  Own& own = place->second;
  if (own.wish == Wish::none) {
    // Name rule 6: a grant that has crossed the withdrawal goes back.
    if (answer.kind == Kind::grant) tell_head(Kind::release, answer.name, out);
    own_.erase(place);
  } else if (answer.kind == Kind::grant) {
    own.stage = Stage::inside;
    out.entered.emplace_back(answer.name, answer.fence);
  } else if (own.stage == Stage::tried) {
    out.refused.push_back(answer.name);
    own_.erase(place);
  } else {
    ask(answer.name, own, out);  // The denial was for an earlier wish.
  }
}

void Names::on_client_message(Peer from, const NameMessage& message, Effects& out) {
  if (missing_.empty()) return serve(from, message, out);
  // Name rule 2: until everyone has reported, a name that has no loan may still be held.
  if (message.kind == Kind::hold) {
    loans_.try_emplace(message.name, Loan{from});
  } else if (message.kind == Kind::reported) {
    missing_.erase(from);
  } else {
    deferred_.emplace_back(from, message);
  }
  if (!missing_.empty()) return;
  for (const auto& [client, waiting] : std::exchange(deferred_, {})) serve(client, waiting, out);
}

void Names::serve(Peer from, const NameMessage& message, Effects& out) {
  const auto place = loans_.find(message.name);
  if (place == loans_.end()) {
    if (message.kind == Kind::request) grant(from, message.name, out);
    return;
  }
  Loan& loan = place->second;
  if (message.kind == Kind::request) {
    loan.queue.push_back(from);
  } else if (message.kind == Kind::withdraw && std::erase(loan.queue, from) > 0) {
    out.sends.emplace_back(from, NameMessage{Kind::deny, epoch_, message.name});
  } else if (message.kind == Kind::release && loan.holder == from) {
    if (loan.queue.empty()) {
      loans_.erase(place);
    } else {
      const Peer next = loan.queue.front();
      loan.queue.erase(loan.queue.begin());
      grant(next, message.name, out);
    }
  }
}

void Names::grant(Peer to, const std::string& name, Effects& out) {
  loans_[name].holder = to;
  last_fence_ = last_fence_.next();
  out.sends.emplace_back(to, NameMessage{Kind::grant, epoch_, name, last_fence_});
}

// The head is its own client. What it has sent itself is handled in order, before the input ends.
void Names::deliver_to_self(Effects& out) {
  if (head_ != self_) return;
  for (std::size_t at = 0; at < out.sends.size(); ++at) {
    if (out.sends[at].first != self_) continue;
    const NameMessage message = std::move(out.sends[at].second);
    message.kind >= Kind::grant ? on_answer(message, out) : on_client_message(self_, message, out);
  }
  std::erase_if(out.sends, [this](const auto& send) { return send.first == self_; });
}

}  // namespace ringcheck::runtime

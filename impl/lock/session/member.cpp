#include "impl/lock/session/member.hpp"

#include <fmt/format.h>
#include <algorithm>

#include <ringcheck/detail/assert.hpp>

#include "model/semantics/contract.hpp"
#include "model/support/errors.hpp"

namespace ringcheck::runtime {
namespace {

/// Throws `InputError` unless the lock would run the very protocol that was checked.
Settings with_runnable_protocol(Settings settings) {
  const detail::ProtocolDescriptor& protocol = *settings.protocol;
  const auto refuse = [&](std::string_view why) {
    throw InputError(fmt::format("protocol '{}' {}", protocol.name, why));
  };
  if (!protocol.has_lock) refuse("is no lock; give it request() and release()");
  if (protocol.most_inside != 1) {
    refuse("lets several nodes inside, but a lock has one holder; remove at_most_inside()");
  }
  if (const auto parts = parts_beyond_handlers(protocol)) {
    refuse(fmt::format("has {}, which a lock does not run; give it a model without them", *parts));
  }
  // A node that called itself a member from the start would keep every ring from being founded.
  const Setup joiner{Peer{settings.self}, settings.nodes, {}};
  if (protocol.recovers && protocol.make(joiner)->standing() != Standing::joining) {
    refuse(
        "has peer_down(), but does not say when a node has joined; give it a standing() that is "
        "Standing::joining while a node made without founders is in no ring");
  }
  return settings;
}

}  // namespace

bool has_names(const Settings& settings) {
  const Setup joiner{Peer{settings.self}, settings.nodes, {}};
  return settings.protocol->recovers &&
         detail::view_of(*settings.protocol->make(joiner)) != nullptr;
}

Member::Member(Settings settings, StoredState stored, Time now)
    : settings_(with_runnable_protocol(validated(std::move(settings)))),
      codec_(settings_),
      table_(settings_.nodes),
      contacts_(settings_),
      voter_(settings_, now),
      jitter_(static_cast<std::uint32_t>(settings_.seed ^ settings_.seed >> 32) * max_nodes +
              settings_.self.index() + 1),
      now_(now),
      stored_(std::move(stored)),
      generation_(std::max(stored_.generation, settings_.floor_generation())),  // Lease rule 11.
      postponed_(settings_.nodes),
      inherited_(settings_.nodes) {
  table_.mark_down(self());
  if (const auto cause = Admission::cause_at_start(settings_, stored_)) withhold(*cause);
  if (settings_.lends_guards && stored_.incarnation != Incarnation::none) {
    silent_until_ = now + settings_.lease;
  }
}

template <class Handler>
const Output& Member::input(Time now, Handler handler) {
  out_.clear();
  if (closed_) return out_;
  now_ = std::max(now_, now);
  try {
    // Lease rule 3: once the lease has run out, the session handles nothing more.
    if (session_ && session_->lease().expired(now_)) lapse(Notice::Kind::expired);
    if (!closed_) handler();
    if (session_) advance();
    if (admission_ && !closed_) seek_admission();
    RINGCHECK_ASSERT(phase_ != Phase::inside || (session_ && now_ < held_until()));
  } catch (const FenceOverflow& overflow) {
    recover_from_overflow(overflow.epoch);
  } catch (const MemberLost& lost) {
    fail_without_recovery(fmt::format("node {} is lost or has closed", lost.node.index()));
  } catch (const detail::AssertionError& error) {
    fail(fmt::format("{}; this is a bug, so report it and restart the node", error.what()));
  } catch (const std::exception& error) {
    fail(fmt::format("protocol '{}' has failed: {}", settings_.protocol->name, error.what()));
  } catch (...) {
    fail(fmt::format("protocol '{}' has thrown something that is not a std::exception",
                     settings_.protocol->name));
  }
  if (!writing_ && !closed_) store_if_due();
  return out_;
}

const Output& Member::wake(Time now) {
  return input(now, [] {});
}

const Output& Member::receive(Time now, std::string_view frame) {
  return input(now, [&] {
    std::optional<Packet> packet = read(frame);
    if (!packet) return;
    // Lease rule 6: this node may be a relay.
    if (packet->to.node != settings_.self) return out_.frames.add(packet->to.node, frame);
    contacts_.note(*packet, now_);
    handle(*packet);
  });
}

const Output& Member::stored(Time now) {
  return input(now, [&] { finish_write(); });
}

const Output& Member::acquire(Time now) {
  return input(now, [&] {
    if (phase_ == Phase::idle) phase_ = Phase::waiting;
  });
}

const Output& Member::cancel(Time now) {
  return input(now, [&] {
    if (phase_ == Phase::waiting) phase_ = Phase::idle;
  });
}

const Output& Member::release(Time now, std::uint64_t fence) {
  return input(now, [&] {
    if (phase_ == Phase::inside && session_->fence() == fence) phase_ = Phase::idle;
  });
}

const Output& Member::acquire_name(Time now, const std::string& name, Wish wish) {
  return input(now, [&] {
    Names::Effects effects;
    names_.request(name, wish, effects);
    if (session_) session_->apply(std::move(effects));
  });
}

const Output& Member::give_up_name(Time now, const std::string& name) {
  return input(now, [&] {
    Names::Effects effects;
    names_.give_up(name, effects);
    if (session_) session_->apply(std::move(effects));
  });
}

const Output& Member::inquire(Time now, NodeId to, Packet::Body body) {
  return input(now, [&] { post(to, std::move(body)); });
}

const Output& Member::interrupt(Time now) {
  return input(now, [&] { lapse(Notice::Kind::interrupted); });
}

const Output& Member::close(Time now) {
  return input(now, [&] { leave(Notice::Kind::closed); });
}

Time Member::next_wake() const {
  if (session_) return session_->next_wake();
  if (closed_) return never;
  if (admission_) return next_probe_;
  if (writing_) return never;
  return store_due_ ? now_ : std::max(now_, silent_until_);
}

Time Member::held_until() const {
  return phase_ == Phase::inside ? session_->lease().end() : Time::min();
}

std::optional<Packet> Member::read(std::string_view frame) {
  try {
    Packet packet = codec_.read(frame);
    if (packet.from.node == settings_.self) {
      throw detail::DecodeError("its sender has this node's id; give each node its own");
    }
    if (packet.to.node != settings_.self && packet.via != settings_.self) {
      throw detail::DecodeError(
          fmt::format("it is for node {}; list the nodes in the same order everywhere",
                      packet.via.value_or(packet.to.node).index()));
    }
    if (packet.from.node == packet.to.node) throw detail::DecodeError("it is for its own sender");
    return packet;
  } catch (const detail::DecodeError& error) {
    if (const auto* foreign = dynamic_cast<const ForeignFrame*>(&error)) {
      contacts_.note(*foreign, now_);
      if (admission_ && !foreign->is_probe) admission_->hear_other_cluster();
    }
    out_.refusal = fmt::format("node {} refuses a frame: {}", settings_.self.index(), error.what());
    return std::nullopt;
  }
}

void Member::handle(Packet& packet) {
  if (admission_ || !packet.belongs_to_session()) return handle_outside_session(packet);
  // Lease rule 4: the sender gave up its guard before it said GOODBYE.
  if (std::holds_alternative<Goodbye>(packet.body)) return table_.mark_down(packet.from);
  // Lease rule 5: a lower generation is ignored, and a higher one ends this session.
  if (packet.generation < generation_) return;
  if (packet.generation > generation_) take_generation(packet.generation, false);
  learn_from(packet);
  if (shows_twin(packet)) {
    withhold(Admission::Cause::outdated);
    return lapse(Notice::Kind::outdated);
  }

  const auto* exists = std::get_if<Exists>(&packet.body);
  if (!session_) {
    // Answering late is no worse than a slow network, and saves a founder a round.
    if (exists != nullptr) postponed_[packet.from.node.index()] = packet;
    return;
  }
  if (exists != nullptr) {
    session_->answer(packet.from, *exists, voter_.answer(packet.from, *exists, table_, now_));
  }
  // Votes and messages for an earlier incarnation must not count for this one.
  if (packet.to != self()) return;
  if (!table_.is_down(packet.from)) session_->receive_on_link(packet);
  if (const auto* vote = std::get_if<Vote>(&packet.body)) count(packet.from, *vote);
}

void Member::learn_from(const Packet& packet) {
  table_.learn(packet.from);
  table_.learn(packet.to);
  if (const auto* vote = std::get_if<Vote>(&packet.body)) {
    for (const NodeId node : NodeSet::first(settings_.nodes)) {
      table_.learn({node, vote->notes[node.index()].latest});
      // Lease rule 4: the voter had evidence of its own.
      table_.mark_down({node, vote->notes[node.index()].down});
    }
  }
}

// Lease rule 10: others know of an incarnation, or answer a round, that this process has not had.
bool Member::shows_twin(const Packet& packet) const {
  if (table_.latest(self()).incarnation > std::max(stored_.incarnation, superseded_)) return true;
  if (!session_) return false;
  const auto* vote = std::get_if<Vote>(&packet.body);
  return table_.is_down(self()) ||
         (vote != nullptr && packet.to == self() && vote->round > session_->lease().last_round());
}

void Member::count(NodeId voter, const Vote& vote) {
  if (session_->count(voter, vote)) found_generation();
}

void Member::advance() {
  if (now_ >= session_->next_round()) {
    store_due_ = store_due_ || (!writing_ && knows_of_new_era());
    // This comes first, as a connection ends at the first frame that is refused.
    for (const NodeId node : settings_.others()) {
      if (!contacts_.mismatch(node, now_).empty()) probe(node);
    }
    // Lease rule 2. The period varies by a quarter either way, or all nodes would fall into step.
    const auto share = static_cast<Duration::rep>(768 + jitter_() % 513);
    const Exists exists = session_->renew(settings_.renewal_period() * share / 1024);
    count(settings_.self, voter_.answer(settings_.self, exists, table_, now_));
    if (!session_) return;
  }
  session_->advance(phase_ != Phase::idle);
  if (phase_ == Phase::waiting && session_->fence()) {
    phase_ = Phase::inside;
    out_.granted = session_->fence();
  }
}

// Lease rule 5: the generation is this node's id modulo the size, so no other node can found it.
void Member::found_generation() {
  const std::uint64_t multiple = static_cast<std::uint64_t>(generation_) / settings_.nodes + 1;
  const std::uint64_t next = multiple * settings_.nodes + settings_.self.index();
  if (next > static_cast<std::uint64_t>(settings_.fence.last_generation())) {
    return fail(
        "the cluster has used its last generation, so fences cannot rise further; start a new "
        "cluster, and reset the fence that each resource remembers");
  }
  take_generation(Generation{static_cast<std::uint32_t>(next)}, true);
}

void Member::take_generation(Generation generation, bool as_founder) {
  generation_ = generation;
  founding_ = as_founder;
  lapse(Notice::Kind::superseded);
}

// A lapse changes the ring, which starts the next epoch with a count of 0. If there is no next
// epoch, or the last lapse did not bring one, a new generation resets both.
void Member::recover_from_overflow(Epoch epoch) {
  const std::pair here{generation_, epoch};
  const bool again = std::exchange(last_overflow_, here) == here;
  lapse(Notice::Kind::overflowed);
  const bool no_epoch_left =
      (static_cast<std::uint64_t>(epoch) + 1) >> settings_.fence.epoch_bits != 0;
  if (!closed_ && (again || no_epoch_left)) found_generation();
}

void Member::lapse(Notice::Kind why) {
  if (!settings_.protocol->recovers && standing() != Standing::joining) {
    return fail_without_recovery("this node " + describe({why}));
  }
  end_session(why);
}

// Lease rule 3: the session is destroyed, so nothing of it can act again. The voter lives on.
void Member::end_session(Notice::Kind why) {
  if (!session_) return;
  if (phase_ == Phase::inside || names_.holds_any()) {
    out_.lost = true;
    if (settings_.lends_guards) silent_until_ = lease_end();
  }
  if (phase_ == Phase::inside) phase_ = Phase::idle;
  names_.lapse();
  const Notice notice{why, why == Notice::Kind::expired ? session_->lease().end() : now_, self(),
                      stored_.generation};
  out_.notices.push_back(notice);
  if (settings_.keep_log && session_->has_node()) {
    out_.records.emplace_back(log::End{describe(notice)});
  }
  session_.reset();
  table_.mark_down(self());
}

void Member::store_if_due() {
  if (session_ && !store_due_) return;
  StoredState next = stored_;
  if (admission_) {
    admission_->record_change(next);
  } else if (!session_ && now_ >= silent_until_) {
    add_next_incarnation(next);
  }
  if (closed_ || (!std::exchange(store_due_, false) && next == stored_)) return;
  next.seen = seen();
  out_.store = writing_ = std::move(next);
}

// Lease rule 1: the next session starts only in `finish_write`, once this is on disk.
void Member::add_next_incarnation(StoredState& state) {
  const Incarnation last = std::max(stored_.incarnation, superseded_);
  if (last >= last_incarnation) {
    return fail("it has used its last incarnation; start a new cluster");
  }
  state = {successor(last), generation_, recorded(settings_)};
}

void Member::finish_write() {
  if (!writing_) return;
  RINGCHECK_ASSERT(writing_->generation >= stored_.generation);
  const bool begins = writing_->incarnation != stored_.incarnation;
  if (stored_.generation != writing_->generation) voter_.change_generation(now_);
  stored_ = *std::exchange(writing_, std::nullopt);
  // Lease rule 9: a change of settings has taken the next generation, which answers must carry.
  generation_ = std::max(generation_, stored_.generation);
  // What has been learned during the write may call for another.
  if (!begins || admission_ || stored_.generation != generation_ ||
      self() <= table_.latest(settings_.self) || stored_.incarnation <= superseded_) {
    return;
  }
  RINGCHECK_ASSERT(!session_);
  table_.learn(self());
  session_.emplace(MemberSession::Context{settings_, codec_, table_, contacts_, names_, out_, now_},
                   self(), generation_, std::exchange(founding_, false));
  for (std::optional<Packet>& waiting : postponed_) {
    if (auto packet = std::exchange(waiting, std::nullopt)) handle(*packet);
  }
}

void Member::leave(Notice::Kind why) {
  end_session(why);
  closed_ = true;
  // A node that withholds its vote may have a twin, for which it must not speak.
  if (stored_.incarnation == Incarnation::none || admission_ || now_ < silent_until_) return;
  for (const NodeId node : settings_.others()) {
    codec_.write({self(), table_.latest(node), {}, stored_.generation, 0, Goodbye{}}, out_.frames);
  }
}

void Member::fail_without_recovery(std::string_view cause) {
  fail(
      fmt::format("{}, and protocol '{}' has no recovery; restart every node, or use a "
                  "protocol that has peer_down()",
                  cause, settings_.protocol->name));
}

void Member::fail(std::string_view cause) {
  out_.failure = fmt::format("node {} stops: {}", settings_.self.index(), cause);
  leave(Notice::Kind::failed);
}

}  // namespace ringcheck::runtime

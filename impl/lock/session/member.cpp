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

Member::Member(Settings settings, StoredState stored, Time now)
    : settings_(with_runnable_protocol(validated(std::move(settings)))),
      codec_(settings_),
      membership_(settings_.terms(), instant_of(now)),
      contacts_(settings_),
      random_(settings_.seed + settings_.self.index()),
      now_(now),
      stored_(std::move(stored)),
      ids_(stored_.ids),
      ceiling_(std::max(stored_.ceiling, stored_.floor)),
      postponed_(settings_.nodes) {
  membership_.resume(stored_, instant());
  codec_.set_cluster(ids_.cluster);
  ids_.roster.resize(std::max(ids_.roster.size(), settings_.nodes));
  if (const auto cause = Admission::cause_at_start(settings_, stored_)) withhold(*cause);
  if (ids_.member == MemberId::none || stored_.place.folder != settings_.place.folder) {
    ids_.member = random_id<MemberId>();
  }
  RosterEntry& own = ids_.roster[settings_.self.index()];
  if (!is_blank()) own = {era_of(stored_.incarnation), ids_.member};
  own.merge({era_of(stored_.incarnation)});
}

template <class Handler>
const Output& Member::input(Time now, Handler handler) {
  out_.clear();
  if (closed_) return out_;
  now_ = std::max(now_, now);
  try {
    // Lease rule 3: once the lease has run out, the session handles nothing more.
    if (membership_.is_over(instant())) lapse(Notice::Kind::expired);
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

// Lease rule 12.
std::optional<StoredState> Member::parting_state() const {
  StoredState state = writing_.value_or(stored_);
  const bool may_outlive = !membership_.may_speak(instant());
  if (std::exchange(state.guards_may_outlive, may_outlive) == may_outlive &&
      stored_.guards_may_outlive == may_outlive) {
    return std::nullopt;
  }
  return state;
}

Time Member::next_wake() const {
  if (session_) return session_->next_wake();
  if (closed_) return never;
  if (admission_) return next_probe_;
  if (writing_) return never;
  return store_due_ ? now_ : std::max(now_, silent_until());
}

Time Member::held_until() const { return phase_ == Phase::inside ? lease_end() : Time::min(); }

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
    check_cluster(packet);
    return packet;
  } catch (const detail::DecodeError& error) {
    note_refusal();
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
  if (!accepts_sender(packet)) return;
  // Lease rule 4: the sender gave up its guard before it said GOODBYE.
  if (std::holds_alternative<Goodbye>(packet.body)) return table().mark_down(packet.from);
  const Arrival arrival = membership_.hear(packet.from, packet.to, packet.generation);
  if (arrival == Arrival::stale) return;
  if (arrival == Arrival::superseding) lapse(Notice::Kind::superseded);
  const auto* vote = std::get_if<Vote>(&packet.body);
  if (vote != nullptr) membership_.learn(*vote);
  learn_eras(packet);
  if (is_replaced() || shows_twin()) return give_way();

  const auto* exists = std::get_if<Exists>(&packet.body);
  if (!session_) {
    // Answering late is no worse than a slow network, and saves a founder a round.
    if (exists != nullptr) postponed_[packet.from.node.index()] = packet;
    return;
  }
  if (exists != nullptr)
    session_->answer(packet.from, *exists, vote_on(packet.from, packet.process, *exists));
  // Votes and messages for an earlier incarnation must not count for this one.
  if (packet.to != self()) return;
  if (!table().is_down(packet.from)) session_->receive_on_link(packet);
  if (vote != nullptr && vote->process == settings_.process()) count(packet.from, *vote);
}

void Member::learn_eras(const Packet& packet) {
  enter_in_roster(packet.to.node, {era_of(packet.to.incarnation)});
  if (const auto* vote = std::get_if<Vote>(&packet.body)) {
    for (const NodeId node : NodeSet::first(settings_.nodes)) {
      enter_in_roster(node, {vote->notes[node.index()].era});
    }
  }
}

Vote Member::vote_on(Peer asker, ProcessId process, const Exists& exists) {
  raise_ceiling(exists.wanted_ceiling);
  Vote vote = membership_.answer(asker, exists, instant());
  vote.process = process;
  vote.ceiling = stored_.ceiling;
  for (std::size_t at = 0; at < settings_.nodes; ++at) vote.notes[at].era = ids_.roster[at].era;
  return vote;
}

void Member::raise_ceiling(Ticks wanted) {
  if (wanted <= ceiling_) return;
  ceiling_ = wanted;
  store_due_ = true;
}

void Member::count(NodeId voter, const Vote& vote) {
  if (session_->count(voter, vote)) return found_generation();
  if (settings_.fence.has_room(session_->reservation().range().base)) {
    return raise_ceiling(session_->reservation().wanted(now_));
  }
  fail(
      "the cluster has used its last fences; start a new cluster, and reset the fence that each "
      "resource remembers");
}

void Member::advance() {
  // Lease rule 13: only a new ring can have a higher base.
  const Ticks base = session_->reservation().range().base;
  if (base != Ticks{} && base < stored_.floor) return found_generation();
  if (now_ >= session_->next_round()) {
    // This comes first, as a connection ends at the first frame that is refused.
    for (const NodeId node : settings_.others()) {
      if (!contacts_.mismatch(node, now_).empty()) probe(node);
    }
    // Lease rule 2. The period varies by a quarter either way, or all nodes would fall into step.
    const auto share = static_cast<Duration::rep>(768 + random_() % 513);
    const Exists exists = session_->renew(settings_.renewal_period() * share / 1024);
    count(settings_.self, vote_on(self(), settings_.process(), exists));
    if (!session_) return;
  }
  session_->advance(phase_ != Phase::idle);
  if (phase_ == Phase::waiting && session_->fence()) {
    phase_ = Phase::inside;
    out_.granted = session_->fence();
  }
}

void Member::found_generation() {
  if (!membership_.found_generation()) {
    return fail("the cluster has used its last generation; start a new cluster");
  }
  // Lease rule 14: a cluster whose state is of version 1 or 2 gets its identity here.
  if (ids_.cluster == ClusterId::none) take_cluster(random_id<ClusterId>());
  lapse(Notice::Kind::superseded);
}

// A lapse changes the ring, which starts the next epoch with a count of 0. If there is no next
// epoch, or the last lapse did not bring one, a new generation resets both.
void Member::recover_from_overflow(Epoch epoch) {
  const std::pair here{membership_.generation(), epoch};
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

// Lease rule 3: the session is destroyed, so nothing of it can act again.
void Member::end_session(Notice::Kind why) {
  if (!session_) return;
  const bool had_guard = phase_ == Phase::inside || names_.holds_any();
  if (had_guard) out_.lost = true;
  if (phase_ == Phase::inside) phase_ = Phase::idle;
  names_.lapse();
  const Notice notice{why, why == Notice::Kind::expired ? lease_end() : now_, self(),
                      stored_.generation};
  out_.notices.push_back(notice);
  if (settings_.keep_log && session_->has_node()) {
    out_.records.emplace_back(log::End{describe(notice)});
  }
  session_.reset();
  membership_.end_life(had_guard);
}

void Member::store_if_due() {
  if (session_ && !store_due_) return;
  StoredState next = stored_;
  if (admission_) {
    admission_->record(next);
  } else if (!session_ && membership_.may_speak(instant())) {
    add_next_incarnation(next);
  }
  next.ids = ids_;
  next.place.folder = settings_.place.folder;  // Or the next start would make another member id.
  next.ceiling = ceiling_;
  next.found_at_next_start = false;  // Lease rule 11: the order is for this start only.
  if (closed_ || (!std::exchange(store_due_, false) && next == stored_)) return;
  out_.store = writing_ = std::move(next);
}

// Lease rule 1: the next session starts only in `finish_write`, once this is on disk.
void Member::add_next_incarnation(StoredState& state) {
  const Incarnation last = std::max(stored_.incarnation, superseded_);
  if (last >= last_incarnation) {
    return fail("it has used its last incarnation; start a new cluster");
  }
  state = {.incarnation = successor(last),
           .generation = membership_.generation(),
           .settings = recorded(settings_),
           .place = settings_.place,
           .floor = state.floor,
           .guards_may_outlive = settings_.lends_guards};
  ids_.roster[settings_.self.index()] = {era_of(state.incarnation), ids_.member};
}

void Member::finish_write() {
  if (!writing_) return;
  RINGCHECK_ASSERT(writing_->generation >= stored_.generation);
  const bool begins = writing_->incarnation > stored_.incarnation;
  if (stored_.generation != writing_->generation) membership_.voter().change_generation(instant());
  stored_ = *std::exchange(writing_, std::nullopt);
  // Lease rule 9: a change of settings has taken the next generation, which answers must carry.
  if (stored_.generation > membership_.generation()) membership_.follow(stored_.generation);
  if (session_) session_->note_own_ceiling(stored_.ceiling);
  // What has been learned during the write may call for another.
  if (!begins || admission_ || stored_.generation != membership_.generation() ||
      self() <= table().latest(settings_.self) || stored_.incarnation <= superseded_) {
    return;
  }
  membership_.begin_life(stored_.incarnation);
  session_.emplace(MemberSession::Context{settings_, codec_, membership_, table(), ids_.member,
                                          names_, out_, now_},
                   self(), stored_.generation);
  for (std::optional<Packet>& waiting : postponed_) {
    if (auto packet = std::exchange(waiting, std::nullopt)) handle(*packet);
  }
}

void Member::leave(Notice::Kind why) {
  end_session(why);
  closed_ = true;
  // A node that withholds its vote may have a twin, for which it must not speak.
  if (stored_.incarnation == Incarnation::none || admission_ || !membership_.may_speak(instant())) {
    return;
  }
  for (const NodeId node : settings_.others()) {
    codec_.write({self(), table().latest(node), {}, stored_.generation, 0, Goodbye{}}, out_.frames);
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

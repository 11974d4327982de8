#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

#include "impl/lock/membership/admission.hpp"
#include "impl/lock/membership/contacts.hpp"
#include "impl/lock/session/session.hpp"

// One node of a lock's cluster, as a state machine with no I/O, clock or thread of its own.
// docs/internals/leases.md gives its rules, which the code cites as "lease rule N".

namespace ringcheck::runtime {

/// The shell around `Membership`. It reads and writes frames, runs one `MemberSession` for each
/// life, and holds the stored state and the application's requests. Between two sessions the node
/// does not vote: a write is under way, or it waits to be admitted, or for lost guards to run out.
///
/// Calls must not overlap, but may come from any thread. Each takes `now`, which must be read from
/// the node's clock *after* the input has arrived, and never goes back. Each returns what to do,
/// which stays valid until the next call. After each, look again at `next_wake` and `held_until`.
///
/// A protocol without `peer_down` starts only once every configured node is running, and fails as
/// soon as one of them is lost or closes.
class Member {
 public:
  /// `stored` is what the state file holds, or the default if there is none. Nothing happens
  /// until the first call, which is due at once and asks for a write.
  ///
  /// Throws: `InputError` if a setting is out of range, or the protocol cannot run as a lock.
  Member(Settings settings, StoredState stored, Time now);
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;

  /// Does whatever is due. Calling it early or often is harmless.
  const Output& wake(Time now);
  /// Takes one whole frame, from anyone. Any bytes are safe.
  const Output& receive(Time now, std::string_view frame);
  /// The write that `Output::store` asked for is on disk.
  const Output& stored(Time now);

  /// Asks for the lock. The request outlasts lapses, until it is granted or cancelled. There is
  /// one for the whole node, so this does nothing while the lock is wanted or held.
  const Output& acquire(Time now);
  /// Withdraws a request that has not been granted. A grant that is on its way is handed back.
  const Output& cancel(Time now);
  /// Gives up the grant that came with `fence`. It does nothing if that grant is lost or released
  /// already. The guard must read as invalid before this call's frames are sent.
  const Output& release(Time now, std::uint64_t fence);
  /// The same for a name, of which it may hold and want many. `give_up_name` cancels or releases.
  /// Requires: `has_names(settings())`.
  const Output& acquire_name(Time now, const std::string& name, Wish wish);
  const Output& give_up_name(Time now, const std::string& name);
  /// Sends a `Query` or `Holdings`, once.
  const Output& inquire(Time now, NodeId to, Packet::Body body);
  /// The frames of the last output will never be sent, so the incarnation has to end.
  const Output& interrupt(Time now);
  /// A peer is running, but it and this node refuse each other.
  void note_refusal() {
    if (admission_) admission_->hear_stranger();
  }
  /// Leaves for good, and later calls do nothing. A lock that is held is reported lost, and the
  /// others wait for its lease. Otherwise its frames spare them that wait.
  const Output& close(Time now);
  /// What to write after `close` or a failure, if anything, in place of a write that is under way.
  /// If that cannot be done, the node must not start again before `silent_until`.
  [[nodiscard]] std::optional<StoredState> parting_state() const;
  [[nodiscard]] Time silent_until() const { return time_of(membership_.silent_until()); }

  /// When `wake` is next due; `never` once closed, or while only a write is awaited. Hand-offs
  /// seldom bring it forward, so re-arm a timer only when it is earlier than the one that is set.
  [[nodiscard]] Time next_wake() const;
  /// The lock is held while the clock reads less than this. Renewals raise it, and it is
  /// `Time::min()` when the lock is not held. A guard must read the clock each time it is asked.
  [[nodiscard]] Time held_until() const;

  /// The end of the present lease, or `Time::min()`.
  [[nodiscard]] Time lease_end() const {
    return session_ ? time_of(membership_.lease().end()) : Time::min();
  }

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Contacts& contacts() const { return contacts_; }
  [[nodiscard]] const Names& names() const { return names_; }
  /// It has no members unless a protocol with `ring_view` is running.
  [[nodiscard]] RingView view() const { return session_ ? session_->view() : RingView{}; }
  [[nodiscard]] bool withholds_vote() const { return admission_.has_value(); }
  /// For people: what keeps the node from getting a lease. Empty if only time is needed.
  [[nodiscard]] std::string obstacle(Time now) const;

  /// The current incarnation, or the last one while a write is awaited.
  [[nodiscard]] Peer self() const { return {settings_.self, stored_.incarnation}; }
  [[nodiscard]] Generation generation() const { return stored_.generation; }
  /// `joining` unless the node is in a ring.
  [[nodiscard]] Standing standing() const {
    return session_ ? session_->standing() : Standing::joining;
  }

 private:
  /// Every public call goes through here. Whatever `handler` throws ends in a lapse or a stop.
  template <class Handler>
  const Output& input(Time now, Handler handler);

  std::optional<Packet> read(std::string_view frame);
  void handle(Packet& packet);
  void learn_eras(const Packet& packet);
  [[nodiscard]] Vote vote_on(Peer asker, ProcessId process, const Exists& exists);
  void raise_ceiling(Ticks wanted);
  void count(NodeId voter, const Vote& vote);
  void advance();

  // In withholding.cpp.
  void withhold(Admission::Cause cause);
  [[nodiscard]] bool is_blank() const;
  void seek_admission();
  void be_admitted(const Admission::Result& result);
  void probe(NodeId node);
  void post(NodeId to, Packet::Body body);
  void handle_outside_session(Packet& packet);
  void answer_probe(NodeId asker, const Probe& probe);

  // In identity_checks.cpp.
  void take_cluster(ClusterId cluster);
  /// Throws `ForeignFrame`.
  void check_cluster(const Packet& packet);
  [[nodiscard]] bool accepts_sender(const Packet& packet);
  void enter_in_roster(NodeId node, RosterEntry entry);
  void learn_roster(const Roster& roster);
  [[nodiscard]] bool is_replaced() const;
  [[nodiscard]] bool shows_twin() const;
  void heed(const Dismissal& dismissal);
  void give_way();

  [[nodiscard]] Instant instant() const { return instant_of(now_); }
  [[nodiscard]] MembershipTable& table() { return membership_.table(); }
  [[nodiscard]] const MembershipTable& table() const { return membership_.table(); }
  template <class Id>
  [[nodiscard]] Id random_id() {
    return Id{std::max<std::uint64_t>(random_(), 1)};
  }

  void found_generation();
  void recover_from_overflow(Epoch epoch);
  void lapse(Notice::Kind why);
  void end_session(Notice::Kind why);
  void store_if_due();
  void add_next_incarnation(StoredState& state);
  void finish_write();
  void leave(Notice::Kind why);
  void fail_without_recovery(std::string_view cause);
  void fail(std::string_view cause);

  Settings settings_;
  FrameCodec codec_;
  Membership membership_;
  Contacts contacts_;
  std::mt19937_64 random_;
  Output out_;
  Time now_;

  StoredState stored_;
  std::optional<StoredState> writing_;
  bool store_due_ = true;  ///< Even if no session begins. The first write tries the disk.
  // These two may not be on disk yet.
  Identities ids_;
  Ticks ceiling_;

  std::vector<std::optional<Packet>> postponed_;  ///< By node: an EXISTS that came during a write.
  std::optional<std::pair<Generation, Epoch>> last_overflow_;

  std::optional<Admission> admission_;
  Time next_probe_;
  /// The next incarnation is above this one, which is known to be of no running process.
  Incarnation superseded_ = Incarnation::none;

  Names names_;
  std::optional<MemberSession> session_;
  Phase phase_ = Phase::idle;  ///< The application's. It is `inside` only during a session.
  bool closed_ = false;
};

}  // namespace ringcheck::runtime

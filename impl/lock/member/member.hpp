#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "impl/lock/member/output.hpp"
#include "impl/lock/member/settings.hpp"
#include "impl/lock/member/stored_state.hpp"

namespace ringcheck::runtime {

/// One node of a lock's cluster, as a state machine with no I/O, clock or thread of its own: the
/// voter, the lease, the failure detector, the reliable links, and the protocol on top of them.
/// docs/leases.md gives its rules.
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
  /// Throws: `InputError` if a setting is out of range.
  Member(Settings settings, StoredState stored, Time now);
  Member(Member&&) noexcept;
  Member& operator=(Member&&) noexcept;
  ~Member();

  /// Does whatever is due. Calling it early or often is harmless.
  const Output& wake(Time now);
  /// Takes one whole frame, from anyone. Any bytes are safe.
  const Output& receive(Time now, std::string_view frame);
  /// The write that `Output::store` asked for is on disk.
  const Output& stored(Time now);

  /// Asks for the lock. The wish outlasts lapses, until it is granted or cancelled. There is one
  /// wish for the whole node, so this does nothing while the lock is wanted or held.
  const Output& acquire(Time now);
  /// Withdraws a wish that has not been granted. A grant that is on its way is handed back.
  const Output& cancel(Time now);
  /// Gives up the grant that came with `fence`. It does nothing if that grant is lost or released
  /// already. The guard must read as invalid before this call's frames are sent.
  const Output& release(Time now, std::uint64_t fence);
  /// Leaves for good, with frames that spare the others the wait for a lease. A lock that is held
  /// is reported lost. It needs no write, and later calls do nothing.
  const Output& close(Time now);

  /// When `wake` is next due; `never` once closed, or while only a write is awaited. Hand-offs
  /// seldom bring it forward, so re-arm a timer only when it is earlier than the one that is set.
  [[nodiscard]] Time next_wake() const;
  /// The lock is held while the clock reads less than this. Renewals raise it, and it is
  /// `Time::min()` when the lock is not held. A guard must read the clock each time it is asked.
  [[nodiscard]] Time held_until() const;

  /// The current incarnation, or the last one while a write is awaited.
  [[nodiscard]] Peer self() const;
  [[nodiscard]] Generation generation() const;
  /// `joining` unless the node is in a ring.
  [[nodiscard]] Standing standing() const;

 private:
  class Core;
  std::unique_ptr<Core> core_;
};

}  // namespace ringcheck::runtime

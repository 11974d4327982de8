#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "impl/lock/formats/frame.hpp"
#include "impl/lock/formats/stored_state.hpp"
#include "model/log/record.hpp"

// The effects that a `Member` returns instead of performing them.

namespace ringcheck::runtime {

/// Something that happened to this node, from which `LockEvent`s are made.
struct Notice {
  enum class Kind : std::uint8_t {
    new_cluster,  ///< It has found no cluster to join, and has made one.
    started,      ///< The incarnation `self` is on disk and begins.
    leased,       ///< It has its first lease.
    founding,     ///< It has taken a new generation, and waits for older leases to run out.
    founded,      ///< It has made the first ring of its generation.
    joined,       ///< It has become a member of a ring that another founded.
    announced,    ///< It leads, and has asked the others to change the ring.
    frozen,       ///< Another has asked it to change the ring.
    resumed,      ///< The change is over.
    peer_down,    ///< As a member, it has learned that `peer` is over for good.
    peer_joined,  ///< `peer` has begun to say that it is in a ring.
    // Each of the rest ends the incarnation `self`, and any entry that it was in.
    expired,      ///< Its lease ran out, at `at`, which may be well before it noticed.
    superseded,   ///< It saw or took a higher generation.
    overflowed,   ///< The next fence would not fit.
    outdated,     ///< Another process has run from this node's state, now or since it was stored.
    replaced,     ///< Another member has taken this node's id.
    interrupted,  ///< Its caller could not act on an output.
    closed,
    failed,  ///< See `Output::failure`.
  };

  Kind kind{};
  Time at{};
  Peer self{};
  Generation generation{};
  Peer peer{};

  [[nodiscard]] bool ends_session() const { return kind >= Kind::expired; }
};

/// A sentence without its subject or full stop, such as "learns that node 2 is down".
[[nodiscard]] std::string describe(const Notice& notice);

/// What one call on a `Member` asks of its caller. Act on the fields in this order.
struct Output {
  /// Every lock that was held is lost, those granted below included. The guards must read as
  /// invalid *before* any frame below is sent, since one of them may tell the others not to wait
  /// for the lease.
  bool lost = false;
  std::vector<Notice> notices;
  /// Empty unless `Settings::keep_log` is set. Write them before sending or granting.
  std::vector<log::Record> records;
  /// Send each whole, without blocking. Any may be lost, repeated, delayed or reordered, so a
  /// transport may drop what it cannot send now. A loss costs up to a third of a lease.
  FrameBatch frames;
  /// Write this atomically, sync it, and then call `Member::stored`. There is never a second
  /// write before that call. It may take as long as it likes; if it fails, try again or drop the
  /// member.
  std::optional<StoredState> store;
  /// The acquire has succeeded, with this fence, which is never 0. The lock is held while the
  /// clock reads less than `Member::held_until()`.
  std::optional<std::uint64_t> granted;
  /// The same for names, which are held while the clock reads less than `Member::lease_end()`.
  std::vector<log::NamesRecord::Entry> names_granted;
  /// Names that were wanted only if they were free, and are not.
  std::vector<std::string> names_refused;
  /// A `Query` or `Holdings` that has come. The member only carries these.
  std::optional<Packet> inquiry;
  /// Why the frame given to `receive` was malformed or foreign. It has changed nothing; close the
  /// connection that it came by.
  std::string refusal;
  /// Why the member has stopped for good, as a message for the user. It is set by one call only,
  /// and that call also ends any acquire. The member has closed itself.
  std::string failure;

  /// Empties it, and keeps the buffers for the next call.
  void clear();
};

}  // namespace ringcheck::runtime

#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "checker/platform/pages.hpp"

// The lock-free hash index of the visited set. It maps a state's hash to the ids of states that may
// equal it, and the visited set compares the whole keys.

namespace ringcheck::explorer {

/// A state's place in the visited set. It depends on the threads, so no result may depend on it.
using StateId = std::uint32_t;
inline constexpr StateId no_state = 0;
inline constexpr StateId first_state = 1;

/// An open-addressing table of ids, over memory that it does not own. A slot is four bytes: a
/// `StateId`, and bits of the hash in what that leaves.
class Index {
 public:
  /// How far the search for one hash has come.
  struct Probe {
    std::uint32_t slot;
    std::uint32_t tag;
  };

  Index() = default;
  /// `shared` if several threads may use it at once.
  Index(std::uint32_t* slots, unsigned bits, bool shared)
      : slots_(slots),
        shift_(64 - bits),
        mask_(static_cast<std::uint32_t>((std::size_t{1} << bits) - 1)),
        shared_(shared) {}

  [[nodiscard]] unsigned bits() const { return 64 - shift_; }

  /// Also starts to fetch the first slot.
  [[nodiscard, gnu::always_inline]] Probe begin(std::uint64_t hash) const {
    prefetch_to_l2(slots_ + (hash >> shift_));
    return {static_cast<std::uint32_t>(hash >> shift_), static_cast<std::uint32_t>(hash) & ~mask_};
  }
  void skip(Probe& probe) const { probe.slot = (probe.slot + 1) & mask_; }

  /// Moves on to a slot with the probe's tag and returns its id, or to an empty one.
  [[nodiscard]] StateId candidate(Probe& probe) const {
    for (;; skip(probe)) {
      const std::uint32_t entry =
          std::atomic_ref{slots_[probe.slot]}.load(std::memory_order_acquire);
      // One branch, whichever of the two it is.
      if (std::min(entry, (entry ^ probe.tag) & ~mask_) == 0) return entry & mask_;
    }
  }

  /// Starts to take the slot's cache line from other cores, which `occupy` would have to wait for.
  void expect_to_occupy(Probe probe) const {
    if (shared_) __builtin_prefetch(slots_ + probe.slot, 1);
  }
  /// Returns false if another thread took the empty slot first.
  [[nodiscard]] bool occupy(Probe probe, StateId state) const {
    const std::atomic_ref slot{slots_[probe.slot]};
    std::uint32_t empty = 0;
    if (shared_)
      return slot.compare_exchange_strong(empty, probe.tag | state, std::memory_order_acq_rel);
    slot.store(probe.tag | state, std::memory_order_relaxed);
    return true;
  }

 private:
  std::uint32_t* slots_ = nullptr;
  unsigned shift_ = 0;      ///< Takes a hash to its first slot.
  std::uint32_t mask_ = 0;  ///< The last slot, and also the bits of a slot that are a `StateId`.
  bool shared_ = false;
};

}  // namespace ringcheck::explorer

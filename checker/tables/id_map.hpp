#pragma once

#include <cassert>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "checker/platform/pages.hpp"

// The two hash tables under the transition table: a flat map to ids, and an interner that gives
// each distinct value its id.

namespace ringcheck::explorer {

/// An index into one of the explorer's tables.
using Id = std::uint32_t;
/// A table has yet to learn this entry.
inline constexpr Id unknown = std::numeric_limits<Id>::max();

inline constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

[[nodiscard]] constexpr std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * golden_ratio;
  return hash ^ (hash >> 32);
}

/// A map from 64 bits to an id.
class IdMap {
  struct [[gnu::packed]] Entry {
    std::uint64_t key = 0;
    Id id = unknown;
  };

 public:
  /// All that a look-up needs. It lasts until the next `add`.
  struct View {
    const Entry* entries;
    unsigned shift;

    [[nodiscard]] Id find(std::uint64_t key) const { return entries[place(key)].id; }
    /// Starts to fetch what `find` will read. GCC drops a call that only prefetches, unless it is
    /// inlined first.
    [[gnu::always_inline]] void fetch(std::uint64_t key) const {
      __builtin_prefetch(entries + home(key));
    }
    [[nodiscard]] std::size_t home(std::uint64_t key) const {
      // Its halves are the steps of Roberts's R2 sequence, which spreads pairs of small ids evenly.
      return key * 0x91e10da5'c13fa9a9 >> shift;
    }
    [[nodiscard]] std::size_t place(std::uint64_t key) const {
      std::size_t at = home(key);
      while (entries[at].key != key && entries[at].id != unknown) [[unlikely]] {
        at = (at + 1) & (~std::size_t{0} >> shift);
      }
      return at;
    }
  };

  /// By default it is kept sparse, so that a look-up is nearly always one probe.
  IdMap() = default;
  explicit IdMap(unsigned percent_full) : percent_full_(percent_full) {}

  [[nodiscard]] static constexpr std::uint64_t key(Id first, Id second) {
    return std::uint64_t{first} << 32 | second;
  }

  [[nodiscard]] View view() const { return {entries_.data(), shift_}; }
  [[nodiscard]] Id find(std::uint64_t key) const { return view().find(key); }

  /// The bytes that the next `add` will allocate.
  [[nodiscard]] std::size_t growth() const {
    return (size_ + 1) * 100 > entries_.size() * percent_full_ ? 2 * entries_.size() * sizeof(Entry)
                                                               : 0;
  }

  /// Requires: `key` is new.
  void add(std::uint64_t key, Id id) {
    assert(find(key) == unknown);
    if (growth() > 0) {
      const auto old = std::exchange(entries_, Table<Entry>(entries_.size() * 2));
      --shift_;
      for (const Entry& entry : old) {
        if (entry.id != unknown) entries_[view().place(entry.key)] = entry;
      }
    }
    entries_[view().place(key)] = {key, id};
    ++size_;
  }

 private:
  Table<Entry> entries_ = Table<Entry>(64);
  unsigned shift_ = 64 - 6;
  unsigned percent_full_ = 33;
  std::size_t size_ = 0;
};

/// Numbers distinct values, as `compare(T, T)` tells them apart. The hash is only a short cut: it
/// sees just the fields that a protocol lists, and may be the same for every value.
template <class T>
class Interner {
 public:
  [[nodiscard]] Id find(std::uint64_t hash, const T& value) const {
    const Id first = by_hash_.find(hash);
    if (first == unknown || std::is_eq(compare(values_[first], value))) return first;
    const auto found = collided_.find({hash, value});
    return found == collided_.end() ? unknown : found->second;
  }

  /// Requires: `value` is new.
  Id add(std::uint64_t hash, T value) {
    const auto id = static_cast<Id>(values_.size());
    if (by_hash_.find(hash) == unknown) {
      by_hash_.add(hash, id);
    } else {
      collided_.emplace(Hashed{hash, value}, id);
    }
    values_.push_back(std::move(value));
    return id;
  }

  const T& operator[](Id id) const { return values_[id]; }
  /// Once a value has been moved out, `find` must not be called again.
  [[nodiscard]] T&& take(Id id) { return std::move(values_[id]); }

 private:
  struct Hashed {
    std::uint64_t hash;
    T value;
    bool operator<(const Hashed& other) const {
      return hash != other.hash ? hash < other.hash : std::is_lt(compare(value, other.value));
    }
  };

  Table<T> values_;
  IdMap by_hash_;
  std::map<Hashed, Id> collided_;
};

}  // namespace ringcheck::explorer

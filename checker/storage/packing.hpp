#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/tables/state_vector.hpp"

// Packs a state vector into a key of a few 64-bit words. Each field is only as wide as the largest
// id so far needs, so the layout widens as the tables grow.

namespace ringcheck::explorer {

using Word = std::uint64_t;

/// The inner loops are templates on the words in a key: 1, 2, or this, for a number known at run
/// time.
inline constexpr std::size_t any_words = 0;

/// The bits of a key that hold one id.
struct Field {
  Id mask = 0;
  std::uint16_t word = 0;
  std::uint8_t shift = 0;
  Word unit = Word{1} << shift;  ///< Multiplying is quicker than shifting by a variable.

  template <std::size_t Words = any_words>
  [[nodiscard]] Id get(const Word* key) const {
    return static_cast<Id>(key[Words == 1 ? 0 : word] >> shift) & mask;
  }
  /// Requires: the field holds `old`, unless `id` is the same and so nothing changes.
  template <std::size_t Words = any_words>
  void change(Word* key, Id old, Id id) const {
    assert(old == id || get(key) == old);
    key[Words == 1 ? 0 : word] ^= (old ^ id) * unit;
  }
};

/// Where each field lies in a key. Nothing is lost, so equal keys are equal
/// states.
class Layout {
 public:
  /// Makes room for ids up to `largest`, in at least `words` words. The fields of the first `nodes`
  /// nodes get the spare bits, because their tables grow.
  Layout(const StateVector& largest, std::size_t nodes, std::size_t words = 1);

  template <std::size_t Words = any_words>
  [[nodiscard]] std::size_t words() const {
    return Words == any_words ? words_ : Words;
  }
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] bool fits(const StateVector& largest) const;

  void pack(const StateVector& ids, Word* key) const;
  void unpack(const Word* key, StateVector& ids) const;
  [[nodiscard]] std::vector<Word> packed(const StateVector& ids) const;
  [[nodiscard]] StateVector unpacked(const Word* key) const;
  /// Which of `ranks` stores this state. It depends on the ids alone, so it survives a new layout.
  [[nodiscard]] std::size_t owner(const Word* key, std::size_t ranks) const;

 private:
  std::size_t words_;
  std::vector<Field> fields_;
};

}  // namespace ringcheck::explorer

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/explorer/memo.hpp"

namespace ringcheck::explorer {

using Word = std::uint64_t;

/// A whole state, unpacked: for each node its local state and its inbox, and then how much of each
/// fault budget is spent.
using Ids = std::vector<Id>;
[[nodiscard]] constexpr std::size_t local_field(std::size_t node) { return 2 * node; }
[[nodiscard]] constexpr std::size_t inbox_field(std::size_t node) { return 2 * node + 1; }

/// The inner loops are compiled for keys of one word, of two, and of this many: any number.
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
  /// Requires: the field holds `old`.
  template <std::size_t Words = any_words>
  void change(Word* key, Id old, Id id) const {
    key[Words == 1 ? 0 : word] ^= (old ^ id) * unit;
  }
};

/// How `Ids` are packed into a key of a few words. Nothing is lost, so equal keys are equal states.
class Layout {
 public:
  /// Makes room for ids up to `largest`, in at least `words` words. The fields of the first `nodes`
  /// nodes get the spare bits, because their tables grow.
  Layout(const Ids& largest, std::size_t nodes, std::size_t words = 1);

  template <std::size_t Words = any_words>
  [[nodiscard]] std::size_t words() const {
    return Words == any_words ? words_ : Words;
  }
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] bool fits(const Ids& largest) const;

  void pack(const Ids& ids, Word* key) const;
  void unpack(const Word* key, Ids& ids) const;
  [[nodiscard]] std::vector<Word> packed(const Ids& ids) const;
  [[nodiscard]] Ids unpacked(const Word* key) const;
  /// Which of `ranks` stores this state. It depends on the ids alone, so it survives a new layout.
  [[nodiscard]] std::size_t owner(const Word* key, std::size_t ranks) const;

 private:
  std::size_t words_;
  std::vector<Field> fields_;
};

}  // namespace ringcheck::explorer

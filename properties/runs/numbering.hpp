#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "model/semantics/process.hpp"

// Gives consecutive numbers to node states or messages, so that tables can be built over them.

namespace ringcheck {

/// Remembers a number for each distinct `Process` or `Envelope`.
///
/// Two are distinct if their comparison or their listed fields say so. A comparison that forgets
/// a listed field then cannot hide states from a proof.
template <class Item>
class Numbering {
 public:
  /// The number that `item` has, which is `fresh` if it had none.
  std::size_t number(const Item& item, std::size_t fresh) {
    return numbers_.try_emplace({hash_of(item), item}, fresh).first->second;
  }
  std::size_t number(const Item& item) { return number(item, numbers_.size()); }

 private:
  using Key = std::pair<std::uint64_t, Item>;
  struct Less {
    bool operator()(const Key& left, const Key& right) const {
      if (left.first != right.first) return left.first < right.first;
      return std::is_lt(compare(left.second, right.second));
    }
  };

  static std::uint64_t hash_of(const Process& process) { return process.node->hash(); }
  static std::uint64_t hash_of(const Envelope& envelope) { return envelope.message->hash(); }

  std::map<Key, std::size_t, Less> numbers_;
};

}  // namespace ringcheck

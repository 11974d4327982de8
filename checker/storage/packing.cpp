#include "checker/storage/packing.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <optional>

namespace ringcheck::explorer {
namespace {

constexpr int word_bits = 64;
constexpr int id_bits = 32;

/// A table that has got this far usually goes on growing, and each new layout rewrites every state.
int bits_for(Id largest) {
  const auto bits = static_cast<int>(std::bit_width(largest));
  return bits > 8 ? std::min(bits + 2, id_bits) : bits;
}

/// The fields of each word, widest first into the emptiest, or nothing if they do not fit.
std::optional<std::vector<std::vector<std::size_t>>> share_out(const std::vector<int>& bits,
                                                               std::size_t words) {
  std::vector<std::size_t> order(bits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t field) { return bits[field]; });
  std::vector<std::vector<std::size_t>> members(words);
  std::vector<int> used(words);
  for (const std::size_t field : order) {
    const auto emptiest = std::ranges::min_element(used);
    *emptiest += bits[field];
    if (*emptiest > word_bits) return std::nullopt;
    members[static_cast<std::size_t>(emptiest - used.begin())].push_back(field);
  }
  return members;
}

}  // namespace

Layout::Layout(const StateVector& largest, std::size_t nodes, std::size_t words)
    : words_(words), fields_(largest.size()) {
  std::vector<int> bits(largest.size());
  std::ranges::transform(largest, bits.begin(), bits_for);
  while (!share_out(bits, words_)) ++words_;
  const auto members = share_out(bits, words_).value();

  // Nodes are much alike, so the field that is furthest behind its kind is the next to need a bit.
  std::array<int, 2> widest{};
  for (std::size_t at = 0; at < 2 * nodes; ++at)
    widest[at % 2] = std::max(widest[at % 2], bits[at]);
  const auto lead = [&](std::size_t at) {
    return at < 2 * nodes && bits[at] < id_bits ? bits[at] - widest[at % 2] : word_bits;
  };
  for (std::size_t word = 0; word < words_; ++word) {
    int spare = word_bits;
    for (const std::size_t field : members[word]) spare -= bits[field];
    for (; spare > 0 && !members[word].empty(); --spare) {
      const std::size_t next = std::ranges::min(members[word], {}, lead);
      if (lead(next) < word_bits) ++bits[next];
    }
    int shift = 0;
    for (const std::size_t field : members[word]) {
      fields_[field] = {static_cast<Id>((Word{1} << bits[field]) - 1),
                        static_cast<std::uint16_t>(word),
                        static_cast<std::uint8_t>(shift % word_bits)};
      shift += bits[field];
    }
  }
}

bool Layout::fits(const StateVector& largest) const {
  return std::ranges::equal(largest, fields_, std::less_equal{}, {}, &Field::mask);
}

void Layout::pack(const StateVector& ids, Word* key) const {
  std::fill_n(key, words_, 0);
  for (std::size_t at = 0; at < fields_.size(); ++at) fields_[at].change(key, 0, ids[at]);
}

void Layout::unpack(const Word* key, StateVector& ids) const {
  ids.resize(fields_.size());
  for (std::size_t at = 0; at < fields_.size(); ++at) ids[at] = fields_[at].get(key);
}

std::vector<Word> Layout::packed(const StateVector& ids) const {
  std::vector<Word> key(words_);
  pack(ids, key.data());
  return key;
}

StateVector Layout::unpacked(const Word* key) const {
  StateVector ids;
  unpack(key, ids);
  return ids;
}

std::size_t Layout::owner(const Word* key, std::size_t ranks) const {
  std::uint64_t sum = 0;
  std::uint64_t weight = 1;
  for (const Field& field : fields_) sum += field.get(key) * (weight *= golden_ratio);
  return ((mixed(0, mixed(0, sum)) >> 32) * ranks) >> 32;
}

}  // namespace ringcheck::explorer

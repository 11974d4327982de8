#include "checker/symbolic/diagrams.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <limits>
#include <ringcheck/detail/assert.hpp>
#include <unordered_map>

namespace ringcheck::symbolic {
namespace {

constexpr Level below_all = std::numeric_limits<Level>::max();
constexpr std::size_t most_block_arcs = 1 << 18;

/// A natural number of any size, in digits of base 10^18, the least first.
using Natural = std::vector<std::uint64_t>;

void add_to(Natural& sum, const Natural& more) {
  constexpr std::uint64_t base = 1'000'000'000'000'000'000;
  std::uint64_t carry = 0;
  for (std::size_t at = 0; at < more.size() || carry > 0; ++at) {
    if (at == sum.size()) sum.push_back(0);
    sum[at] += carry + (at < more.size() ? more[at] : 0);
    carry = sum[at] / base;
    sum[at] %= base;
  }
}

const Natural& paths_of(const Diagrams& diagrams, Set set,
                        std::unordered_map<Set, Natural>& known) {
  if (const auto found = known.find(set); found != known.end()) return found->second;
  Natural sum{set == terminal ? 1U : 0U};
  for (const Arc arc : diagrams.arcs(set)) add_to(sum, paths_of(diagrams, arc.child, known));
  return known[set] = std::move(sum);
}

}  // namespace

Diagrams::Diagrams(std::vector<bool> skippable, Work& work)
    : skippable_(std::move(skippable)),
      work_(work),
      nodes_(2, {nullptr, 0, below_all}),
      blocks_(1),
      unique_(1024),
      unions_(work) {}

Set Diagrams::finish(Level at, std::size_t begin) {
  const auto first = pending_.begin() + static_cast<std::ptrdiff_t>(begin);
  if (!std::ranges::is_sorted(first, pending_.end(), {}, &Arc::value)) {
    std::ranges::sort(first, pending_.end(), {}, &Arc::value);
  }
  std::size_t end = begin;
  for (std::size_t next = begin; next < pending_.size(); ++next) {
    const Arc arc = pending_[next];
    if (end > begin && pending_[end - 1].value == arc.value) {
      const Set united = unite(pending_[end - 1].child, arc.child);
      pending_[end - 1].child = united;
    } else {
      pending_[end++] = arc;
    }
  }
  const Set set = intern(at, std::span{pending_}.subspan(begin, end - begin));
  pending_.resize(begin);
  return set;
}

Set Diagrams::intern(Level at, std::span<const Arc> arcs) {
  if (arcs.empty()) return empty_set;
  if (arcs.size() == 1 && arcs.front().value == 0 && skippable_[at]) return arcs.front().child;
  std::uint64_t wide = at;
  for (const Arc arc : arcs) wide = explorer::mixed(wide, IdMap::key(arc.value, arc.child));
  const auto hash = static_cast<std::uint32_t>(wide * explorer::golden_ratio >> 32);

  if (nodes_.size() * 10 > unique_.size() * 7) grow_unique_table();
  std::size_t place = hash & (unique_.size() - 1);
  for (; unique_[place].set != empty_set; place = (place + 1) & (unique_.size() - 1)) {
    const Set set = unique_[place].set;
    if (unique_[place].hash == hash && level(set) == at &&
        std::ranges::equal(this->arcs(set), arcs))
      return set;
  }
  if (const auto& last = blocks_.back(); last.size() + arcs.size() > last.capacity()) {
    const std::size_t size =
        std::max(std::min(2 * last.capacity() + 256, most_block_arcs), arcs.size());
    blocks_.emplace_back().reserve(size);
  }
  auto& block = blocks_.back();
  if (nodes_.size() == nodes_.capacity()) work_.before_allocating(nodes_.size() * sizeof(Node));
  nodes_.push_back({block.data() + block.size(), static_cast<std::uint32_t>(arcs.size()), at});
  block.insert(block.end(), arcs.begin(), arcs.end());
  work_.add(arcs.size() / 8);
  unique_[place] = {static_cast<Set>(nodes_.size() - 1), hash};
  return unique_[place].set;
}

void Diagrams::grow_unique_table() {
  // Ids have 32 bits, and the last of them means `unknown`.
  if (unique_.size() > std::numeric_limits<Set>::max()) throw Stopped{Cutoff::Cause::memory};
  work_.before_allocating(2 * unique_.size() * sizeof(Known));
  const auto old = std::exchange(unique_, explorer::Table<Known>(2 * unique_.size()));
  for (const Known known : old) {
    if (known.set == empty_set) continue;
    std::size_t place = known.hash & (unique_.size() - 1);
    while (unique_[place].set != empty_set) place = (place + 1) & (unique_.size() - 1);
    unique_[place] = known;
  }
}

Set Diagrams::single(const Assignment& state) {
  Set set = terminal;
  for (auto at = static_cast<Level>(state.size()); at-- > 0;) {
    const Arc arc{state[at], set};
    set = intern(at, {&arc, 1});
  }
  return set;
}

template <class Combine>
Set Diagrams::merge(Set left, Set right, const Combine& combine) {
  const Level at = std::min(level(left), level(right));
  const std::array<Arc, 2> skipped{{{0, left}, {0, right}}};
  std::span one = level(left) > at ? std::span{skipped}.first(1) : arcs(left);
  std::span other = level(right) > at ? std::span{skipped}.last(1) : arcs(right);
  return build(at, [&](const auto& add) {
    while (!one.empty() || !other.empty()) {
      const Id value = std::min(one.empty() ? unknown : one.front().value,
                                other.empty() ? unknown : other.front().value);
      const auto take = [&](std::span<const Arc>& arcs) {
        if (arcs.empty() || arcs.front().value != value) return empty_set;
        return std::exchange(arcs, arcs.subspan(1)).front().child;
      };
      add(value, combine(take(one), take(other)));
    }
  });
}

Set Diagrams::unite(Set left, Set right) {
  if (left > right) std::swap(left, right);
  if (left == empty_set || left == right) return right;
  return unions_.get(left, right, [&] {
    return merge(left, right, [&](Set one, Set other) { return unite(one, other); });
  });
}

Set Diagrams::intersect(Set left, Set right) {
  if (left > right) std::swap(left, right);
  if (left == empty_set || left == right) return left;
  return intersections_.get(left, right, [&] {
    return merge(left, right, [&](Set one, Set other) { return intersect(one, other); });
  });
}

bool Diagrams::contains(Set set, const Assignment& state, Level first) const {
  while (set != empty_set) {
    const Level at = std::min(level(set), static_cast<Level>(state.size()));
    if (std::any_of(state.begin() + first, state.begin() + at, std::identity{})) return false;
    if (set == terminal) return true;
    const auto arc = std::ranges::lower_bound(arcs(set), state[at], {}, &Arc::value);
    if (arc == arcs(set).end() || arc->value != state[at]) return false;
    set = arc->child;
    first = at + 1;
  }
  return false;
}

Assignment Diagrams::any_of(Set set, std::size_t levels) const {
  RINGCHECK_ASSERT(set != empty_set);
  Assignment state(levels);
  for (; set != terminal; set = arcs(set).front().child)
    state[level(set)] = arcs(set).front().value;
  return state;
}

std::string Diagrams::count(std::span<const Set> sets) const {
  std::unordered_map<Set, Natural> known;
  Natural sum{0};
  for (const Set set : sets) add_to(sum, paths_of(*this, set, known));
  std::string text = fmt::to_string(sum.back());
  for (auto digit = sum.rbegin() + 1; digit != sum.rend(); ++digit)
    text += fmt::format("{:018}", *digit);
  return text;
}

}  // namespace ringcheck::symbolic

#include "checker/reduced/state_store.hpp"

#include <algorithm>

namespace ringcheck::reduced {

bool StateStore::add(const State& state, const Arrival& arrival) {
  const Id spent = intern(state.spent);
  std::uint64_t hash = explorer::mixed(1, IdMap::key(state.history, spent));
  for (const Part local : state.locals) hash = explorer::mixed(hash, number_of(local));
  if (!subsumes_) {
    for (const Part message : state.messages) hash = explorer::mixed(hash, number_of(message));
  }

  // The first entry with a hash stays in its list, since the index points to it.
  const Id first = first_with_hash_.find(hash);
  Entry* last = nullptr;
  for (Id at = first; at != unknown; at = entries_[at].next_with_hash) {
    Entry& old = entries_[at];
    work_.add();
    if (!old.subsumed && old.spent == spent && old.history == state.history &&
        std::equal(state.locals.begin(), state.locals.end(), old.parts)) {
      if (stands_for(messages_of(old), state.messages)) return false;
      old.subsumed = stands_for(state.messages, messages_of(old));
      size_ -= old.subsumed ? 1 : 0;
    }
    if (old.subsumed && last != nullptr) {
      last->next_with_hash = old.next_with_hash;
    } else {
      last = &old;
    }
  }

  const auto id = static_cast<Id>(entries_.size());
  if (id == unknown) throw Stopped{Cutoff::Cause::memory};
  if (last != nullptr) {
    last->next_with_hash = id;
  } else {
    work_.before_allocating(first_with_hash_.growth());
    first_with_hash_.add(hash, id);
  }
  entries_.push_back({copy_parts(state), static_cast<Id>(state.messages.size()), unknown, spent,
                      state.history, false, arrival});
  ++size_;
  work_.add(4 + (nodes_ + state.messages.size()) / 8);
  return true;
}

bool StateStore::stands_for(std::span<const Part> messages, std::span<const Part> others) const {
  if (!subsumes_) return std::ranges::equal(messages, others);
  return messages.size() >= others.size() && std::ranges::includes(messages, others);
}

std::optional<StateId> StateStore::take_next(State& state) {
  while (expanded_ < entries_.size() && entries_[expanded_].subsumed) ++expanded_;
  if (expanded_ == entries_.size()) return std::nullopt;
  const Entry& entry = entries_[expanded_];
  state.spent = spent_[entry.spent];
  state.history = entry.history;
  state.locals.assign(entry.parts, entry.parts + nodes_);
  state.messages.assign(messages_of(entry).begin(), messages_of(entry).end());
  return StateId{expanded_++};
}

Id StateStore::intern(const Faults& spent) {
  const auto index = static_cast<Id>(std::ranges::find(spent_, spent) - spent_.begin());
  if (index == spent_.size()) spent_.push_back(spent);
  return index;
}

const Part* StateStore::copy_parts(const State& state) {
  constexpr std::size_t block_size = 1 << 14;
  const std::size_t size = nodes_ + state.messages.size();
  if (blocks_.empty() || blocks_.back().size() + size > blocks_.back().capacity())
    blocks_.emplace_back().reserve(std::max(size, block_size));
  std::vector<Part>& block = blocks_.back();
  block.insert(block.end(), state.locals.begin(), state.locals.end());
  block.insert(block.end(), state.messages.begin(), state.messages.end());
  return block.data() + block.size() - size;
}

}  // namespace ringcheck::reduced

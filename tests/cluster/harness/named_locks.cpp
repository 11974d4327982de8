#include <algorithm>

#include "tests/cluster/harness/cluster.hpp"

// The part of `Cluster` in which the applications use named locks. A name is its number as text.

namespace ringcheck::sim {

using runtime::Wish;

bool Cluster::holds_name(std::size_t node, std::size_t name) const {
  const Host& host = hosts_[node];
  return host.names[name].guard && clock(node, now_) < host.member->lease_end();
}

std::uint64_t Cluster::highest_fence() const {
  std::uint64_t highest = last_fence_;
  for (const NamedLock& lock : names_) highest = std::max(highest, lock.last_fence);
  return highest;
}

void Cluster::acquire_name(std::size_t node, std::size_t name, Wish wish) {
  NamedUse& use = hosts_[node].names[name];
  if (!hosts_[node].member || use.wish != Wish::none || use.guard) return;
  use.wish = wish;
  ++use.turn;
  if (chance(2 * give_ups)) plan_name(node, name, between(0, 0.02));
  call(node, [&](runtime::Member& member, runtime::Time time) -> const runtime::Output& {
    return member.acquire_name(time, std::to_string(name), wish);
  });
}

void Cluster::give_up_name(std::size_t node, std::size_t name) {
  call(node, [&](runtime::Member& member, runtime::Time time) -> const runtime::Output& {
    const runtime::Output& out = member.give_up_name(time, std::to_string(name));
    NamedUse& use = hosts_[node].names[name];
    use.wish = Wish::none;
    if (!out.lost) use.guard.reset();
    return out;
  });
  // Often it asks again before the answer to its last request has come.
  plan_name(node, name, chance(0.3) ? between(0, 0.005) : between(0.001, 0.3));
}

void Cluster::plan_name(std::size_t node, std::size_t name, Leases delay) {
  const unsigned turn = ++hosts_[node].names[name].turn;
  if (!hosts_[node].busy) return;
  later(node, delay, [this, node, name, turn] {
    const NamedUse& use = hosts_[node].names[name];
    if (use.turn != turn || !hosts_[node].busy) return;
    if (use.guard || use.wish != Wish::none) return give_up_name(node, name);
    acquire_name(node, name, chance(0.2) ? Wish::if_free : Wish::wait);
  });
}

void Cluster::answer_names(std::size_t node, const runtime::Output& out) {
  for (const auto& [text, fence] : out.names_granted) {
    const std::size_t name = std::stoul(text);
    NamedUse& use = hosts_[node].names[name];
    trace(now_, node, "enters " + text);
    require(std::exchange(use.wish, Wish::none) != Wish::none,
            "a grant comes that nobody waits for");
    use.guard = fence;
    require(out.lost || holds_name(node, name), "a grant comes without a lease");
    require_alone(node);
    require(std::exchange(names_[name].last_fence, fence) < fence, "a fence does not rise");
    ++use.entries;
    plan_name(node, name, chance(long_holds) ? between(0, 3) : between(0.005, 0.05));
  }
  for (const std::string& text : out.names_refused) {
    const std::size_t name = std::stoul(text);
    NamedUse& use = hosts_[node].names[name];
    require(std::exchange(use.wish, Wish::none) == Wish::if_free,
            "a request that would wait is refused");
    ++use.refusals;
    plan_name(node, name, between(0.001, 0.1));
  }
}

}  // namespace ringcheck::sim

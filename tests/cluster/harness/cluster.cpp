#include "tests/cluster/harness/cluster.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cstdlib>

namespace ringcheck::sim {
namespace {

using runtime::Member;
using runtime::Output;
using runtime::Time;

constexpr double ticks_per_lease = 1e9;

}  // namespace

void trace(Leases now, std::size_t node, std::string_view what) {
  static const bool wanted = std::getenv("RINGCHECK_TRACE") != nullptr;
  if (wanted) fmt::print("{:9.4f} node {} {}\n", now, node, what);
}

void require(bool holds, std::string_view otherwise) {
  if (!holds) throw Broken(std::string{otherwise});
}

Cluster::Cluster(const ClusterConfig& plan)
    : plan_(plan),
      random_(plan.seed),
      hosts_(plan.nodes + plan.spares),
      wires_(size() * size()),
      names_(plan.names) {
  for (std::size_t node = 0; node < size(); ++node) {
    Host& host = hosts_[node];
    host.id = NodeId{node};
    host.terms.nodes = plan.nodes;
    host.place = {random_(), random_()};
    host.names.resize(plan.names);
    // Mostly at the extremes, where a missing margin shows.
    host.clock_rate =
        1 + runtime::max_drift * (chance(0.7) ? (chance(0.5) ? -1 : 1) : between(-1, 1));
  }
}

runtime::Settings Cluster::settings(std::size_t node) {
  const Host& host = hosts_[node];
  return {.protocol = plan_.protocol,
          .self = host.id,
          .nodes = host.terms.nodes,
          .lease = runtime::Duration{static_cast<std::int64_t>(host.terms.lease * ticks_per_lease)},
          // Scripts allow an idle token a tenth of a lease to come round.
          .idle_hold = std::chrono::milliseconds{20},
          .fence = plan_.fence,
          .seed = random_(),
          .keep_log = true,
          .lends_guards = plan_.lends_guards,
          .place = host.place,
          .wall_clock = wall_clock()};
}

std::function<std::chrono::system_clock::time_point()> Cluster::wall_clock() {
  using std::chrono::system_clock;
  if (!wall_clocks_are_right && chance(0.5)) return [] { return system_clock::time_point{}; };
  const Leases error = between(-1, 1) * (wall_clocks_are_right ? 0.2 : 86'400);
  return [this, error] {
    const std::chrono::duration<double> since_start{wall_clock_at_start + now_ + error};
    return std::chrono::sys_days{std::chrono::year{2030} / 1 / 1} +
           std::chrono::duration_cast<system_clock::duration>(since_start);
  };
}

double Cluster::between(double least, double most) {
  return least + (most - least) * static_cast<double>(random_() >> 11) * 0x1p-53;
}

Time Cluster::clock(std::size_t node, Leases at) const {
  const Host& host = hosts_[node];
  const double ticks = (host.clock_offset + at * host.clock_rate) * ticks_per_lease;
  return Time{runtime::Duration{static_cast<std::int64_t>(ticks)}};
}

void Cluster::after(Leases delay, std::function<void()> action) {
  events_.emplace(now_ + delay, std::move(action));
}

bool Cluster::step(Leases end) {
  if (events_.empty() || events_.begin()->first > end) {
    now_ = end;
    return false;
  }
  const auto next = events_.extract(events_.begin());
  now_ = next.key();
  next.mapped()();
  return true;
}

void Cluster::run_for(Leases span) {
  for (const Leases end = now_ + span; step(end);) {
  }
}

Leases Cluster::run_until(const std::function<bool()>& done, Leases limit,
                          std::string_view otherwise) {
  const Leases start = now_;
  while (!done()) require(step(start + limit), otherwise);
  return now_ - start;
}

void Cluster::later(std::size_t node, Leases delay, std::function<void()> action) {
  after(delay, [this, node, boots = hosts_[node].boots, action = std::move(action)] {
    const Host& host = hosts_[node];
    if (!host.member || host.boots != boots) return;
    if (now_ < host.paused_until) {
      return later(node, host.paused_until - now_ + between(1e-6, 0.001), action);
    }
    action();
  });
}

void Cluster::call(std::size_t node, const Call& input) {
  Host& host = hosts_[node];
  if (!host.member || now_ < host.paused_until) return;
  const Peer before = host.member->self();
  const Output& out = input(*host.member, clock(node, now_));
  answer_names(node, out);
  if (out.lost) {
    require(host.guard ||
                std::ranges::any_of(host.names, [](auto& use) { return use.guard.has_value(); }),
            "a loss is reported although nothing was held");
    ++host.losses;
    lose_guards(node, true);
  }
  const auto left =
      host.member->lease_end() - std::min(clock(node, now_), host.member->lease_end());
  host.lease_end = now_ + static_cast<double>(left.count()) / ticks_per_lease / host.clock_rate;
  for (const log::Record& record : out.records) check(node, record, before);
  for (const Notice& notice : out.notices) check(node, notice);
  for (const auto& entry : out.frames.slices) {
    const bool to_twin =
        hosts_.back().id == entry.to && size() - 1 != entry.to.index() &&
        (host.to_twin == 1 || (host.to_twin > 0 && hosts_.back().member &&
                               (!hosts_[entry.to.index()].member || chance(host.to_twin))));
    transmit(node, to_twin ? size() - 1 : entry.to.index(), std::string{out.frames.bytes(entry)});
  }
  if (out.store) write(node, *out.store);
  if (out.granted) enter(node, *out.granted);
  require(out.refusal.empty() ||
              (may_differ && out.refusal.find("another cluster") != std::string::npos),
          out.refusal);
  require(out.failure.empty() || may_fail, out.failure);
  if (!out.failure.empty()) host.failure = out.failure;

  require_alone(node);
  set_alarm(node);
}

void Cluster::require_alone(std::size_t node) const {
  const auto require_one = [&](const auto& holder, Leases lent_until) {
    if (!holder(node)) return;
    require(now_ >= lent_until, "a guard that was lent is still valid");
    for (std::size_t other = 0; other < size(); ++other) {
      require(other == node || !holder(other), "two guards are valid");
    }
  };
  require_one([&](std::size_t at) { return holds(at); }, lent_.until);
  for (std::size_t name = 0; name < names_.size(); ++name) {
    require_one([&](std::size_t at) { return holds_name(at, name); }, names_[name].lent.until);
  }
}

void Cluster::lose_guards(std::size_t node, bool relied_on) {
  Host& host = hosts_[node];
  const Leases lent_until = relied_on ? host.lease_end : 0;
  if (std::exchange(host.guard, std::nullopt)) {
    if (lent_until > lent_.until) lent_ = {lent_until, node};
    think(node);
  }
  for (std::size_t name = 0; name < names_.size(); ++name) {
    if (!std::exchange(host.names[name].guard, std::nullopt)) continue;
    if (lent_until > names_[name].lent.until) names_[name].lent = {lent_until, node};
    plan_name(node, name, between(0.001, 0.1));
  }
}

void Cluster::forget_lost_guards(std::size_t node) {
  if (lent_.by == node) lent_ = {};
  for (NamedLock& lock : names_) {
    if (lock.lent.by == node) lock.lent = {};
  }
}

runtime::StoredState Cluster::stored(std::size_t node) const {
  const Host& host = hosts_[node];
  return host.state_file ? runtime::parse_state(*host.state_file, host.id, "state")
                         : runtime::StoredState{};
}

std::string Cluster::obstacle(std::size_t node) const {
  return hosts_[node].member->obstacle(clock(node, now_));
}

bool Cluster::holds(std::size_t node) const {
  const Host& host = hosts_[node];
  return host.guard && clock(node, now_) < host.member->held_until();
}

bool Cluster::all_active() const {
  return std::ranges::all_of(hosts_, [](const Host& host) {
    return !host.member || host.member->standing() == Standing::active;
  });
}

void Cluster::set_alarm(std::size_t node) {
  Host& host = hosts_[node];
  const Time due = host.member->next_wake();
  if (due >= host.alarm) return;
  host.alarm = due;
  const auto ticks = static_cast<double>((due - clock(node, now_)).count() + 2);
  later(node, std::max(ticks, 0.0) / ticks_per_lease / host.clock_rate, [this, node, due] {
    if (hosts_[node].alarm != due) return;
    hosts_[node].alarm = runtime::never;
    ++wake_ups;
    call(node, &Member::wake);
  });
}

void Cluster::transmit(std::size_t from, std::size_t to, const std::string& frame) {
  ++frames_sent;
  const runtime::FrameCodec& codec = *hosts_[from].codec;
  const Wire& path = wire(from, to);
  if (filter || path.loses_exists) {
    const Packet packet = codec.read(frame);
    const Hop hop{from, to, packet, frame};
    if (filter && !filter(hop)) return;
    if (path.loses_exists && hop.is<runtime::Exists>() != nullptr) return;
  }
  if (path.cut || chance(path.loss)) return;
  // A frame belongs to no boot of its receiver, as one left in a Redis list does not.
  const auto arrive = [this, to, id = hosts_[to].id, frame] {
    if (hosts_[to].id == id) inject(to, frame);
  };
  after(path.lag + between(least_latency, most_latency), arrive);
  if (chance(path.repeats)) after(path.lag + between(0, chance(0.8) ? 0.1 : 3), arrive);
}

void Cluster::inject(std::size_t to, const std::string& frame) {
  if (now_ < hosts_[to].paused_until) return later(to, 0, [this, to, frame] { inject(to, frame); });
  call(to, [&](Member& member, Time time) -> const Output& { return member.receive(time, frame); });
}

void Cluster::write(std::size_t node, const runtime::StoredState& state) {
  Host& host = hosts_[node];
  require(!host.being_written, "two writes overlap");
  host.being_written = runtime::state_text(state, host.id);
  later(node, host.write_time, [this, node] {
    hosts_[node].state_file = std::exchange(hosts_[node].being_written, std::nullopt);
    call(node, &Member::stored);
  });
}

void Cluster::check(std::size_t node, const Notice& notice) {
  Host& host = hosts_[node];
  trace(now_, node, describe(notice));
  if (notice.kind == Notice::Kind::started) {
    const runtime::StoredState used = stored(node);
    require(used.incarnation == notice.self.incarnation && used.generation == notice.generation,
            "an incarnation begins before it is stored");
    require(std::exchange(host.last_incarnation, used.incarnation) < used.incarnation,
            "an incarnation is used twice");
  }
  if (notice.kind == Notice::Kind::founded) {
    require(std::exchange(last_founded_, notice.generation) < notice.generation || may_forget,
            "the generation of a ring does not rise");
  }
  if (notice.kind == Notice::Kind::founded || notice.kind == Notice::Kind::announced)
    leader_ = node;
  if (notice.kind == Notice::Kind::founded || notice.kind == Notice::Kind::joined)
    host.in_ring = true;
  if (notice.ends_session()) {
    ++host.lapses;
    if (std::exchange(host.in_ring, false)) ++host.member_lapses;
    const auto called = host.called_down.find(notice.self.incarnation);
    require(host.may_reuse_incarnations || called == host.called_down.end() ||
                clock(node, called->second) >= notice.at,
            "an incarnation that was called down had a lease");
  }
  if (on_notice) on_notice(notice);
}

void Cluster::check(std::size_t node, const log::Record& record, Peer self) {
  Host& host = hosts_[node];
  if (std::holds_alternative<log::Begin>(record)) host.last_received.clear();
  const auto* step = std::get_if<log::StepRecord>(&record);
  if (step == nullptr) return;
  require(host.may_reuse_incarnations ||
              host.called_down.lower_bound(self.incarnation) == host.called_down.end(),
          "an incarnation that was called down had a lease");
  const Peer peer = step->input.peer;
  if (step->input.kind == detail::InputKind::peer_down) {
    hosts_[peer.node.index()].called_down.try_emplace(peer.incarnation, now_);
  } else if (step->input.kind == detail::InputKind::message) {
    require(std::exchange(host.last_received[peer], step->received) < step->received,
            "a link repeats or reorders a message");
  }
}

void Cluster::enter(std::size_t node, std::uint64_t fence) {
  Host& host = hosts_[node];
  trace(now_, node, "enters");
  require(std::exchange(host.waiting, false), "a grant comes that nobody waits for");
  host.guard = fence;
  require(holds(node), "a grant comes without a lease");
  require_alone(node);
  require(std::exchange(last_fence_, fence) < fence, "a fence does not rise");
  ++host.entries;
  plan_turn(node, chance(long_holds) ? between(0, 3) : between(0.01, 0.05), &Cluster::release);
  if (on_entry) on_entry(node);
}

void Cluster::plan_turn(std::size_t node, Leases delay, void (Cluster::*action)(std::size_t)) {
  const unsigned turn = ++hosts_[node].turn;
  if (!hosts_[node].busy) return;
  later(node, delay, [this, node, action, turn] {
    if (hosts_[node].turn == turn && hosts_[node].busy) (this->*action)(node);
  });
}

void Cluster::think(std::size_t node) { plan_turn(node, between(0.001, 0.1), &Cluster::acquire); }

void Cluster::acquire(std::size_t node) {
  Host& host = hosts_[node];
  if (!host.member || host.waiting || host.guard) return;
  host.waiting = true;
  if (chance(give_ups)) plan_turn(node, between(0, 0.05), &Cluster::cancel);
  call(node, &Member::acquire);
}

void Cluster::cancel(std::size_t node) {
  if (!std::exchange(hosts_[node].waiting, false)) return;
  think(node);
  call(node, &Member::cancel);
}

void Cluster::release(std::size_t node) {
  if (!hosts_[node].guard) return;
  const std::uint64_t fence = *hosts_[node].guard;
  call(node, [&](Member& member, Time time) -> const Output& {
    const Output& out = member.release(time, fence);
    if (!out.lost) hosts_[node].guard.reset();
    return out;
  });
  think(node);
}

void Cluster::start(std::size_t node) {
  Host& host = hosts_[node];
  if (host.member || host.id.index() >= host.terms.nodes) return;
  trace(now_, node,
        fmt::format("boots as one of {}, with a lease of {}", host.terms.nodes, host.terms.lease));
  ++host.boots;
  host.clock_offset = between(0, 1000);
  host.failure.clear();
  runtime::Settings own = settings(node);
  host.codec.emplace(own);
  host.member.emplace(std::move(own), stored(node), clock(node, now_));
  think(node);
  for (std::size_t name = 0; name < names_.size(); ++name)
    plan_name(node, name, between(0.001, 0.1));
  set_alarm(node);
}

void Cluster::kill(std::size_t node) {
  // A guard that was lost early ends with its process, unless it was lent.
  if (hosts_[node].member && !plan_.lends_guards && !stored(node).guards_may_outlive) {
    forget_lost_guards(node);
  }
  drop_member(node);
}

void Cluster::drop_member(std::size_t node) {
  Host& host = hosts_[node];
  if (!host.member) return;
  trace(now_, node, "dies");
  // A write that was under way may have reached the disk, or not.
  if (host.being_written && chance(0.5)) host.state_file = host.being_written;
  host.being_written.reset();
  lose_guards(node, plan_.lends_guards);
  for (NamedUse& use : host.names) use.wish = runtime::Wish::none;
  host.member.reset();
  host.waiting = host.in_ring = false;
  host.paused_until = 0;
  host.alarm = runtime::never;
}

void Cluster::close(std::size_t node) {
  Host& host = hosts_[node];
  if (!host.member || now_ < host.paused_until) return kill(node);
  call(node, &Member::close);
  if (const auto state = host.member->parting_state()) {
    host.being_written.reset();
    host.state_file = runtime::state_text(*state, host.id);
  }
  drop_member(node);
}

void Cluster::pause(std::size_t node, Leases span) {
  Host& host = hosts_[node];
  if (!host.member) return;
  trace(now_, node, "pauses");
  host.paused_until = std::max(host.paused_until, now_ + span);
}

void Cluster::restart_with(std::size_t node, Terms terms) {
  may_differ = true;
  kill(node);
  hosts_[node].terms = terms;
  start(node);
}

void Cluster::wipe(std::size_t node) {
  kill(node);
  trace(now_, node, "loses its disk");
  hosts_[node].state_file.reset();
}

void Cluster::start_all() {
  for (std::size_t node = 0; node < size(); ++node) start(node);
}

void Cluster::kill_all() {
  for (std::size_t node = 0; node < size(); ++node) kill(node);
}

void Cluster::isolate(NodeSet side, bool inward, bool outward) {
  for (const NodeId inside : side) {
    for (const NodeId outside : NodeSet::first(size())) {
      if (side.contains(outside)) continue;
      if (inward) wire(outside.index(), inside.index()).cut = true;
      if (outward) wire(inside.index(), outside.index()).cut = true;
    }
  }
}

void Cluster::isolate(std::size_t node, bool inward, bool outward) {
  NodeSet side;
  side.insert(NodeId{node});
  isolate(side, inward, outward);
}

void Cluster::cut(std::size_t one, std::size_t other) {
  wire(one, other).cut = wire(other, one).cut = true;
}

void Cluster::heal() {
  std::ranges::fill(wires_, Wire{});
  filter = nullptr;
}

}  // namespace ringcheck::sim

#include <fmt/format.h>
#include <algorithm>

#include "impl/lock/runtime.hpp"

// The part of `LockRuntime` that answers `Lock::status`, here and for the other members.

namespace ringcheck::runtime {
namespace {

constexpr std::chrono::milliseconds query_limit{250};

std::string problem_of(const Member& member, NodeId node, Time now) {
  const Contacts& contacts = member.contacts();
  if (const std::string_view why = contacts.mismatch(node, now); !why.empty())
    return std::string{why};
  if (!contacts.reachable(node, now)) return {};
  if (!contacts.votes(node, now)) return "it is withholding its vote";
  return {};
}

LockStatus membership_of(const Member& member, bool disk_full, Time now) {
  const Settings& settings = member.settings();
  const Contacts& contacts = member.contacts();
  LockStatus status{settings.self, member.standing() != Standing::joining};
  const std::span<const Peer> ring = (status.in_ring ? member.view() : RingView{}).members;
  if (!ring.empty()) status.leader = ring.front().node;
  if (member.lease_end() > now) status.lease_left = member.lease_end() - now;
  if (!status.in_ring) status.problem = disk_full ? "its disk is full" : member.obstacle(now);
  if (!status.in_ring && status.problem.empty()) status.problem = "it is about to join";

  std::size_t voters = 0;
  for (const NodeId node : NodeSet::first(settings.nodes)) {
    LockStatus::Member& it = status.members.emplace_back(LockStatus::Member{node});
    if (node == settings.self) {
      it = {node, status.in_ring, Duration{}, true};
      if (!member.withholds_vote() && (status.in_ring || !disk_full)) ++voters;
      continue;
    }
    if (const auto heard = contacts.last_heard(node)) it.last_heard = now - *heard;
    it.reachable = contacts.reachable(node, now);
    it.problem = problem_of(member, node, now);
    it.in_ring = !ring.empty() ? std::ranges::count(ring, node, &Peer::node) > 0
                               : contacts.claims_to_be_member(node, now);
    if (contacts.votes(node, now)) ++voters;
  }
  status.majority = settings.is_majority(voters);
  if (status.majority) status.spare = voters - (settings.nodes / 2 + 1);
  return status;
}

void add_holdings(const std::map<NodeId, Holdings>& by_node, LockStatus& status) {
  std::map<std::string, LockStatus::Entry> entries;
  for (const auto& [node, holdings] : by_node) {
    status.held += holdings.held;
    status.waiting += holdings.waiting;
    for (const Holdings::Lock& lock : holdings.locks) {
      LockStatus::Entry& entry =
          entries.try_emplace(lock.name, LockStatus::Entry{lock.name}).first->second;
      if (lock.wanted) entry.waiters.push_back(node);
      // Two may answer as holders if the lock has moved between their answers.
      if (lock.fence <= entry.fence) continue;
      entry.holder = node;
      entry.fence = lock.fence;
    }
  }
  for (auto& [name, entry] : entries) status.locks.push_back(std::move(entry));
}

}  // namespace

LockStatus LockRuntime::status() {
  require_owner();
  Held held{mutex_};
  const std::uint64_t number = ++last_query_;
  std::map<NodeId, Holdings>& answers = queries_[number];
  const Time start = lease_time();
  std::size_t asked = 0;
  for (const NodeId node : member_.settings().others()) {
    if (!stopped_.empty() || !member_.contacts().reachable(node, start)) continue;
    apply(member_.inquire(start, node, Query{number}));
    ++asked;
  }
  query_answered_.wait_for(held, query_limit,
                           [&] { return answers.size() >= asked || !stopped_.empty(); });

  if (stopped_.empty()) apply(member_.wake(lease_time()));
  LockStatus status = membership_of(member_, disk_full_, lease_time());
  answers[status.node] = holdings(number);
  add_holdings(queries_.extract(number).mapped(), status);
  status.counters = counters_;
  if (stopped_.empty()) status.certificate = transport_->certificate_status();
  if (!stopped_.empty()) {
    status = {.node = status.node,
              .problem = stopped_,
              .members = std::move(status.members),
              .counters = counters_};
    for (LockStatus::Member& member : status.members) member.in_ring = false;
  }
  return status;
}

void LockRuntime::handle_inquiry(Packet packet) {
  const NodeId from = packet.from.node;
  if (const auto* query = std::get_if<Query>(&packet.body)) {
    return apply(member_.inquire(lease_time(), from, holdings(query->number)));
  }
  auto& answer = std::get<Holdings>(packet.body);
  if (const auto open = queries_.find(answer.number); open != queries_.end()) {
    open->second[from] = std::move(answer);
    query_answered_.notify_all();
  }
}

Holdings LockRuntime::holdings(std::uint64_t number) const {
  Holdings all{number};
  for (const auto& [name, queue] : claims_) {
    const Claim& first = *queue.front();
    const bool holds = first.state == Claim::State::granted || first.state == Claim::State::taken;
    const std::size_t waiting = queue.size() - (first.state == Claim::State::waiting ? 0 : 1);
    all.held += holds ? 1 : 0;
    all.waiting += waiting;
    if (all.locks.size() < Holdings::max_listed && (holds || waiting > 0)) {
      all.locks.push_back({name, holds ? first.fence : 0, waiting > 0});
    }
  }
  return all;
}

}  // namespace ringcheck::runtime

#include <fmt/format.h>
#include <algorithm>
#include <sstream>

#include "impl/lock/formats/bytes.hpp"
#include "impl/lock/runtime.hpp"
#include "model/support/text.hpp"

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

/// Why `answers` may leave out a lock that is held. Empty if they cannot.
std::string doubt_about(const LockStatus& status, const std::map<NodeId, Holdings>& answers) {
  if (!status.in_ring) return "the member cannot serve: " + status.problem;
  for (const LockStatus::Member& member : status.members) {
    const auto answer = answers.find(member.node);
    if (answer == answers.end()) {
      if (member.in_ring) return fmt::format("node {} does not answer", member.node.index());
    } else if (answer->second.locks.size() == Holdings::max_listed) {
      return fmt::format("node {} lists only {} locks", member.node.index(), Holdings::max_listed);
    }
  }
  return {};
}

// What a query selects by the high half of its number. The hash of a name is odd.
constexpr std::uint32_t all_names = 0;
constexpr std::uint32_t kept_names = 2;

std::uint32_t hash_of_name(const std::string& name) {
  return static_cast<std::uint32_t>(fingerprint(name) >> 32U) | 1U;
}

/// What one answer may spend on claimants. The rest of a listed lock is its name and a few numbers,
/// so every answer fits in a frame.
constexpr std::size_t room_for_claimants = max_frame_bytes / 2;
static_assert(room_for_claimants + Holdings::max_listed * (max_name_bytes + 128) < max_frame_bytes);

/// The text has four fields between tabs: for how many nanoseconds the name is still kept, and the
/// claimant's host, process and value. Those three use up `room`, and are left out if they do not
/// fit.
Holdings::Note note_on(const Claim& claim, Time now, bool tells_keep, std::size_t& room) {
  const auto& [host, process, value] = claim.claimant;
  std::string claimant = fmt::format("\t{}\t{}\t{}", host, process, value);
  if (claimant.size() > room) claimant.clear();
  room -= claimant.size();
  const Duration kept_for = tells_keep ? std::max(claim.kept_until, now) - now : Duration{};
  return {std::max(now - claim.granted_at, Duration{}),
          std::to_string(kept_for.count()) + claimant};
}

void read_note(const Holdings::Note& note, NameStatus::Holder& holder) {
  std::istringstream fields{note.text};
  std::string kept_for;
  auto& [host, process, value] = holder.claimant;
  for (std::string* field : {&kept_for, &host, &process, &value}) {
    std::getline(fields, *field, '\t');
    *field = printable(*field);
  }
  holder.age = note.age;
  holder.kept_for = Duration{whole_number(kept_for, 0, INT64_MAX / 2).value_or(0)};
}

std::optional<NameStatus::Holder> holder_of(const std::string& name,
                                            const std::map<NodeId, Holdings>& answers) {
  std::optional<NameStatus::Holder> holder;
  for (const auto& [node, holdings] : answers) {
    const auto lock = std::ranges::find(holdings.locks, name, &Holdings::Lock::name);
    if (lock == holdings.locks.end() || lock->fence <= (holder ? holder->fence : 0)) continue;
    holder = {node, lock->fence};
    const auto place = static_cast<std::size_t>(lock - holdings.locks.begin());
    if (place < holdings.notes.size()) read_note(holdings.notes[place], *holder);
  }
  return holder;
}

}  // namespace

std::vector<LockRuntime::Answers> LockRuntime::query(Held& held,
                                                     const std::vector<std::uint32_t>& hashes) {
  std::vector<std::uint64_t> numbers;
  for (const std::uint64_t hash : hashes) {
    queries_.try_emplace(numbers.emplace_back(hash << 32U | ++last_query_));
  }
  const Time start = lease_time();
  std::size_t asked = 0;
  for (const NodeId node : member_.settings().others()) {
    if (!member_.contacts().reachable(node, start)) continue;
    for (const std::uint64_t number : numbers) {
      if (stopped_.empty()) apply(member_.inquire(start, node, Query{number}));
    }
    ++asked;
  }
  const auto answered = [&](std::uint64_t number) { return queries_.at(number).size() >= asked; };
  query_answered_.wait_for(held, query_limit, [&] {
    return std::ranges::all_of(numbers, answered) || !stopped_.empty();
  });

  if (stopped_.empty()) apply(member_.wake(lease_time()));
  std::vector<Answers> all;
  for (const std::uint64_t number : numbers) {
    all.push_back(std::move(queries_.extract(number).mapped()));
    all.back()[member_.settings().self] = holdings(number);
  }
  return all;
}

std::vector<NameStatus> LockRuntime::status_of(const std::vector<std::string>& names) {
  std::vector<std::uint32_t> hashes(names.size());
  std::ranges::transform(names, hashes.begin(), hash_of_name);
  Held held{mutex_};
  const std::vector<Answers> answers = query(held, hashes);
  const LockStatus members = membership_of(member_, disk_full_, lease_time());
  std::vector<NameStatus> all;
  all.reserve(names.size());
  for (std::size_t at = 0; at < names.size(); ++at) {
    all.push_back({holder_of(names[at], answers[at]),
                   stopped_.empty() ? doubt_about(members, answers[at]) : stopped_});
  }
  return all;
}

std::map<std::string, NameStatus::Holder> LockRuntime::kept_by_others() {
  Held held{mutex_};
  Answers answers = std::move(query(held, {kept_names}).front());
  answers.erase(member_.settings().self);
  held.unlock();
  std::map<std::string, NameStatus::Holder> kept;
  for (const auto& [node, holdings] : answers) {
    for (std::size_t at = 0; at < std::min(holdings.notes.size(), holdings.locks.size()); ++at) {
      read_note(holdings.notes[at], kept[holdings.locks[at].name]);
    }
  }
  return kept;
}

LockStatus LockRuntime::status() {
  require_owner();
  Held held{mutex_};
  const Answers answers = std::move(query(held, {all_names}).front());
  LockStatus status = membership_of(member_, disk_full_, lease_time());
  add_holdings(answers, status);
  status.partial = doubt_about(status, answers);
  status.counters = counters_;
  status.counters.entries = entries_;
  status.counters.losses = losses_;
  if (stopped_.empty()) status.certificate = transport_->certificate_status();
  if (!stopped_.empty()) {
    status = {.node = status.node,
              .problem = stopped_,
              .members = std::move(status.members),
              .counters = status.counters,
              .partial = stopped_};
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
  const std::uint64_t hash = number >> 32U;
  const Time now = lease_time();
  Holdings all{number};
  std::size_t room = room_for_claimants;
  for (const auto& [name, queue] : claims_) {
    const Claim& first = *queue.front();
    const bool holds = first.state == Claim::State::granted || first.state == Claim::State::taken;
    const bool selected = hash == kept_names ? holds && first.kept_until > now
                                             : hash == all_names || hash_of_name(name) == hash;
    if (!selected) continue;
    // A claim that only stands ready to keep the name is nobody's request.
    const auto waiting =
        static_cast<std::size_t>(std::ranges::count_if(queue, [](const ClaimPtr& it) {
          return it->state == Claim::State::waiting && it->kept_until == Time::min();
        }));
    all.held += holds ? 1 : 0;
    all.waiting += waiting;
    if (all.locks.size() < Holdings::max_listed && (holds || waiting > 0)) {
      all.locks.push_back({name, holds ? first.fence : 0, waiting > 0});
      if (hash == all_names) continue;
      const bool tells_keep = hash == kept_names || first.only_kept;
      all.notes.push_back(holds ? note_on(first, now, tells_keep, room) : Holdings::Note{});
    }
  }
  return all;
}

}  // namespace ringcheck::runtime

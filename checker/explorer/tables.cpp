#include "checker/explorer/tables.hpp"

#include <algorithm>

#include "checker/explorer/lessons.hpp"
#include "properties/predicates.hpp"

namespace ringcheck::explorer {
namespace {

Local ask_hooks(const Life& life, const System& system) {
  const Process& process = life.process;
  Local local;
  local.incarnation = life.incarnation;
  if (!process.up()) return local;
  local.up = true;
  local.overtakable = can_be_overtaken(process);
  local.holds_token = process.node->holds_token();
  const bool inside = process.phase == Phase::inside;
  local.kinds =
      static_cast<std::uint8_t>((process.may_request(system) ? bit(StepKind::request) : 0) |
                                (inside ? bit(StepKind::release) : 0) |
                                (process.node->timer_armed() ? bit(StepKind::timer) : 0));
  local.count.bytes = (inside ? HeadCount::one_inside : 0) +
                      (process.phase == Phase::waiting ? HeadCount::one_waiting : 0) +
                      (process.node->standing() != Standing::joining ? HeadCount::one_member : 0);
  // Asked only to find out whether the bound reads fences, which `react` does not notice.
  static_cast<void>(process.node->within_bound());
  return local;
}

}  // namespace

std::uint64_t hash_of(const Life& life) {
  const Process& process = life.process;
  const std::uint64_t outside = Memo::key(process.requests << 2 | static_cast<Id>(process.phase),
                                          static_cast<Id>(life.incarnation));
  return mixed(process.up() ? process.node->hash() : 0, mixed(0, outside));
}

std::strong_ordering compare(const Life& left, const Life& right) {
  if (left.incarnation != right.incarnation) return left.incarnation <=> right.incarnation;
  return ringcheck::compare(left.process, right.process);
}

Tables::Tables(const World& start)
    : protocol_(start.protocol()),
      system_(start.system()),
      fences_(start.fences()),
      sites_(system_.slots()),
      mailroom_(protocol_, system_) {
  for (const NodeId node : start.nodes()) {
    start_.push_back(intern(node.index(), {start.process(node), start.peer(node).incarnation}));
    start_.push_back(mailroom_.intern(node.index(), start.inbox(node)));
  }
  if (!system_.faulty()) return;
  for (const auto budget : budgets) start_.push_back(start.spent().*budget);
}

Tables::~Tables() = default;

Input Tables::input_of(InputId input) const {
  const InputKind kind = kind_of(input);
  if (kind == InputKind::message) {
    const Envelope& envelope = mailroom_.envelope(static_cast<Id>(input) >> 3);
    return {kind, envelope.from, envelope.message};
  }
  if (kind != InputKind::peer_down) return {kind};
  return {kind, peer_of(input)};
}

Id Tables::intern(std::size_t node, const Life& life) {
  return intern(node, hash_of(life), Life{life}, facts_of(life));
}

Id Tables::intern(std::size_t node, std::uint64_t hash, Life&& life, Local facts) {
  Site& site = sites_[node];
  if (const Id known = site.lives.find(hash, life); known != unknown) return known;
  if (facts.up && system_.faults.crashes > 0) facts.crashed = intern(node, {{}, life.incarnation});
  site.locals.push_back(facts);
  return site.lives.add(hash, std::move(life));
}

Local Tables::facts_of(const Life& life) const {
  return with_fences(fences_, [&] { return ask_hooks(life, system_); });
}

Ids Tables::largest() const {
  Ids ids;
  for (std::size_t node = 0; node < sites_.size(); ++node) {
    ids.push_back(static_cast<Id>(sites_[node].locals.size() - 1));
    ids.push_back(static_cast<Id>(mailroom_.mailboxes(node).size() - 1));
  }
  if (!system_.faulty()) return ids;
  for (const auto budget : budgets) ids.push_back(system_.faults.*budget);
  return ids;
}

std::strong_ordering Tables::order(const Ids& left, const Ids& right) const {
  const auto differ = std::ranges::mismatch(left, right).in1;
  if (differ == left.end()) return std::strong_ordering::equal;
  const auto field = static_cast<std::size_t>(differ - left.begin());
  if (field >= 2 * sites_.size()) return left[field] <=> right[field];
  const std::size_t node = field / 2;
  if (field == local_field(node)) {
    return compare(sites_[node].lives[left[field]], sites_[node].lives[right[field]]);
  }
  const Inbox& one = mailroom_.inbox(node, left[field]);
  const Inbox& other = mailroom_.inbox(node, right[field]);
  return std::lexicographical_compare_three_way(
      one.begin(), one.end(), other.begin(), other.end(),
      [](const Envelope& a, const Envelope& b) { return ringcheck::compare(a, b); });
}

std::vector<HandlerUse> Tables::handler_use() const {
  const Faults& faults = system_.faults;
  const bool failures = faults.crashes > 0 || faults.false_suspicions > 0;
  const bool joins = faults.restarts > 0 || system_.spares > 0;
  std::vector<HandlerUse> uses{{"request"}, {"release"}};
  if (protocol_.has_timer) uses.push_back({"timer"});
  if (protocol_.recovers) uses.push_back({"peer_down", 0, failures});
  const std::size_t first_message = uses.size();
  for (std::size_t kind = 0; kind < protocol_.message_names.size(); ++kind) {
    uses.push_back({protocol_.message_names[kind], 0, joins || !protocol_.for_recovery[kind]});
  }
  for (std::size_t row = no_row + 1; row < rows_.size(); ++row) {
    if ((rows_[row].traits & trait::impossible) != 0) continue;
    const Input input = input_of(notes_[row].input);
    if (input.kind == InputKind::request) ++uses[0].rows;
    if (input.kind == InputKind::release) ++uses[1].rows;
    if (input.kind == InputKind::timer) ++uses[2].rows;
    if (input.kind == InputKind::peer_down) ++uses[first_message - 1].rows;
    if (input.kind == InputKind::message) ++uses[first_message + input.message->kind()].rows;
  }
  return uses;
}

}  // namespace ringcheck::explorer

#include "checker/explorer/tables.hpp"

#include <algorithm>
#include <map>

#include "checker/explorer/soundness.hpp"
#include "properties/predicates.hpp"

namespace ringcheck::explorer {
namespace {

/// A move's label has 27 bits for its row, and an input 29 for its letter.
constexpr std::size_t most_rows = std::size_t{1} << 27;

std::uint64_t hash_of(const Life& life) {
  const Process& process = life.process;
  const std::uint64_t outside = Memo::key(process.requests << 2 | static_cast<Id>(process.phase),
                                          static_cast<Id>(life.incarnation));
  return mixed(process.up() ? process.node->hash() : 0, mixed(0, outside));
}

std::uint32_t traits_of(const Outcome& outcome) {
  if (outcome.cut) return trait::cut;
  const Reaction& reaction = outcome.reaction;
  const bool enters = reaction.entries > 0;
  return (enters ? trait::enters : 0) | (enters && reaction.fence ? trait::fenced : 0) |
         (reaction.served.empty() ? 0 : trait::serves) |
         (passed_over(reaction, outcome.after) ? trait::passes_over : 0) |
         (outcome.breach.empty() ? 0 : trait::breach);
}

Local ask_hooks(const Life& life, const System& system) {
  const Process& process = life.process;
  Local local;
  local.incarnation = life.incarnation;
  if (!process.up()) return local;
  local.up = true;
  local.overtakable = can_be_overtaken(process);
  local.holds_token = process.node->holds_token();
  const bool inside = process.phase == Phase::inside;
  if (inside || process.may_request(system)) local.call = unknown;
  local.call_kind = inside ? StepKind::release : StepKind::request;
  if (process.node->timer_armed()) local.timer = unknown;
  local.count.bytes = (inside ? HeadCount::one_inside : 0) +
                      (process.phase == Phase::waiting ? HeadCount::one_waiting : 0) +
                      (process.node->standing() != Standing::joining ? HeadCount::one_member : 0);
  // Asked only to find out whether the bound reads fences, which `react` does not notice.
  static_cast<void>(process.node->within_bound());
  return local;
}

}  // namespace

/// What one member's lessons brought up that has no id yet.
struct alignas(64) Tables::Notebook {
  struct Newcomer {
    Local facts;
    Id id = unknown;
  };
  struct Draft {
    Send send;
    Letter letter{};  ///< Only if the send lacks its id.
  };
  struct Shelf {
    Interner<Life> lives;
    std::vector<Newcomer> newcomers;  ///< One for each of `lives`.
  };

  std::map<std::size_t, Shelf> shelves;  ///< By node.
  std::vector<Draft> sends;
};

/// One row on its way into the tables.
struct Tables::Lesson {
  Id local;
  RowNotes notes;
  Notebook* notebook = nullptr;
  Row row{};               ///< Its sends are those of the notebook.
  Id newcomer = unknown;   ///< The next state in the notebook, if the row lacks its id.
  std::uint64_t hash = 0;  ///< Of the next state.
};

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
    const Life life{start.process(node), start.peer(node).incarnation};
    start_.push_back(intern(node.index(), hash_of(life), life, facts_of(life)));
    start_.push_back(mailroom_.intern(node.index(), start.inbox(node)));
  }
  if (!system_.faulty()) return;
  for (const auto budget : budgets) start_.push_back(start.spent().*budget);
}

// Each table has to be filled in the order of the misses, so by one thread. But the nodes' tables
// and the links' are filled side by side, and the handlers run on all threads.
bool Tables::learn(const Misses& misses, Crew& crew) {
  std::vector<Lesson> lessons;
  crew.both([&] { lessons = enrol(misses.rows); },
            [&] {
              for (const auto [node, inbox, letter] : misses.pushes) {
                mailroom_.learn_push(node, inbox, letter);
              }
            });
  if (rows_.size() + lessons.size() > most_rows) return false;

  std::vector<Notebook> notebooks(crew.size());
  crew.for_each(lessons.size(),
                [&](unsigned member, std::size_t at) { study(lessons[at], notebooks[member]); });

  const auto first_send = static_cast<Id>(sends_.size());
  std::uint64_t of_rows = 0;
  std::uint64_t of_sends = 0;
  crew.both([&] { of_rows = record_rows(lessons, first_send); },
            [&] {
              of_sends = record_sends(lessons);
              for (const auto [node, inbox, slot] : misses.pops)
                mailroom_.learn_pop(node, inbox, slot);
            });
  checksum_ = mixed(mixed(checksum_, of_rows), of_sends);
  return true;
}

std::vector<Tables::Lesson> Tables::enrol(std::span<const Miss> misses) {
  std::vector<Lesson> lessons;
  lessons.reserve(misses.size());
  for (const Miss& miss : misses) {
    Memo& known = sites_[miss.node].rows;
    const std::uint64_t key = Memo::key(miss.subject, miss.argument);
    if (known.find(key) != unknown) continue;
    known.add(key, static_cast<Id>(rows_.size() + lessons.size()));
    lessons.push_back({miss.subject, {NodeId{miss.node}, InputId{miss.argument}, 0, {}}});
  }
  return lessons;
}

Input Tables::input_of(InputId input) const {
  const InputKind kind = kind_of(input);
  const Id detail = static_cast<Id>(input) >> 3;
  if (kind == InputKind::message) {
    const Letter& letter = mailroom_.letter(detail);
    return {kind, letter.from, letter.message};
  }
  if (kind != InputKind::peer_down) return {kind};
  return {kind, Peer{NodeId{detail % max_nodes}, static_cast<Incarnation>(detail / max_nodes)}};
}

// Runs on all threads at once, so it does as much as can be done without changing the tables.
void Tables::study(Lesson& lesson, Notebook& notebook) const {
  lesson.notebook = &notebook;
  const NodeId node = lesson.notes.node;
  const Site& site = sites_[node.index()];
  const Input input = input_of(lesson.notes.input);
  const Life* before = &site.lives[lesson.local];
  Life blank;
  if (input.kind == InputKind::start) {
    blank.incarnation = successor(before->incarnation);
    blank.process.node = protocol_.make(system_.setup({node, blank.incarnation}));
    before = &blank;
  }
  lesson.row.after = lesson.local;
  if (input.kind == InputKind::peer_down &&
      with_fences(fences_, [&] { return before->process.node->knows_down(input.peer); })) {
    lesson.row.traits = trait::impossible;
    return;
  }

  Outcome outcome = react_twice(node, before->process, input, system_, fences_);
  lesson.row.traits = with_fences(fences_, [&] { return traits_of(outcome); });
  if (outcome.cut) return;
  lesson.notes.messages = static_cast<std::uint32_t>(outcome.reaction.sends.size());
  lesson.notes.fence = outcome.reaction.fence.value_or(Fence{});

  Life after{std::move(outcome.after), before->incarnation};
  lesson.hash = hash_of(after);
  lesson.row.after = site.lives.find(lesson.hash, after);
  if (lesson.row.after == unknown) {
    Notebook::Shelf& shelf = notebook.shelves[node.index()];
    lesson.newcomer = shelf.lives.find(lesson.hash, after);
    if (lesson.newcomer == unknown) {
      shelf.newcomers.push_back({facts_of(after)});
      lesson.newcomer = shelf.lives.add(lesson.hash, std::move(after));
    }
  }

  lesson.row.sends_begin = static_cast<Id>(notebook.sends.size());
  for (Outgoing& send : outcome.reaction.sends) {
    // Without faults the inner loop does not look at lives, so sends to one that cannot exist go
    // here.
    const Incarnation only = send.incarnation.value_or(Incarnation::none);
    if (send.incarnation == Incarnation::none) continue;
    if (!system_.faulty() && only > Incarnation::first) continue;
    Letter letter{{node, before->incarnation}, std::move(send.message)};
    const Id id = mailroom_.find(letter);
    notebook.sends.push_back({{id, static_cast<std::uint32_t>(send.to.index()), only}});
    if (id == unknown) notebook.sends.back().letter = std::move(letter);
  }
  lesson.row.sends_end = static_cast<Id>(notebook.sends.size());
}

std::uint64_t Tables::record_rows(std::span<const Lesson> lessons, Id first_send) {
  std::uint64_t checksum = 0;
  for (const Lesson& lesson : lessons) {
    const std::size_t node = lesson.notes.node.index();
    const Id sends = lesson.row.sends_end - lesson.row.sends_begin;
    Row row{lesson.row.after, first_send, first_send + sends, lesson.row.traits};
    first_send = row.sends_end;
    if (row.after == unknown) {
      Notebook::Shelf& shelf = lesson.notebook->shelves[node];
      auto& [facts, id] = shelf.newcomers[lesson.newcomer];
      if (id == unknown) id = intern(node, lesson.hash, shelf.lives.take(lesson.newcomer), facts);
      row.after = id;
    }
    checksum = mixed(mixed(checksum, sends), mixed(lesson.hash, Memo::key(row.after, row.traits)));

    const InputKind kind = kind_of(lesson.notes.input);
    Local& local = sites_[node].locals[lesson.local];
    const auto id = static_cast<Id>(rows_.size());
    if (kind == InputKind::request || kind == InputKind::release) local.call = id;
    if (kind == InputKind::timer) local.timer = id;
    rows_.push_back(row);
    notes_.push_back(lesson.notes);
  }
  return checksum;
}

std::uint64_t Tables::record_sends(std::span<const Lesson> lessons) {
  std::uint64_t checksum = 0;
  for (const Lesson& lesson : lessons) {
    for (Id at = lesson.row.sends_begin; at < lesson.row.sends_end; ++at) {
      const Notebook::Draft& draft = lesson.notebook->sends[at];
      Send& send = sends_.emplace_back(draft.send);
      if (send.letter == unknown) send.letter = mailroom_.intern(draft.letter);
      checksum = mixed(checksum, Memo::key(send.letter, send.to));
    }
  }
  return checksum;
}

Id Tables::intern(std::size_t node, std::uint64_t hash, Life life, Local facts) {
  Site& site = sites_[node];
  if (const Id known = site.lives.find(hash, life); known != unknown) return known;
  if (facts.up && system_.faults.crashes > 0) {
    const Life dead{{}, life.incarnation};
    facts.crashed = intern(node, hash_of(dead), dead, facts_of(dead));
  }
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
      [](const Letter& a, const Letter& b) { return ringcheck::compare(a, b); });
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

#include "checker/explorer/lessons.hpp"

#include "checker/explorer/soundness.hpp"
#include "properties/predicates.hpp"

namespace ringcheck::explorer {
namespace {

/// A move's label has 27 bits for its row, and an input 29 for its envelope.
constexpr std::size_t most_rows = std::size_t{1} << 27;

std::uint32_t traits_of(const Outcome& outcome) {
  if (outcome.cut) return trait::cut;
  const Reaction& reaction = outcome.reaction;
  const bool enters = reaction.entries > 0;
  return (enters ? trait::enters : 0) | (enters && reaction.fence ? trait::fenced : 0) |
         (reaction.served.empty() ? 0 : trait::serves) |
         (passed_over(reaction, outcome.after) ? trait::passes_over : 0) |
         (outcome.breach.empty() ? 0 : trait::breach);
}

}  // namespace

// Each table has to be filled in the order of the misses, so by one thread. But the nodes' tables
// and the links' are filled side by side, and the handlers run on all threads.
bool Tables::learn(const ByTable<std::vector<Miss>>& misses, Crew& crew) {
  Table<Lesson> lessons;
  crew.both([&] { lessons = enrol(misses.rows); }, [&] { learn_links(misses); });
  if (rows_.size() + lessons.size() > most_rows) return false;
  if (lessons.empty()) return true;

  notebooks_.resize(crew.size());
  crew.for_each(lessons.size(), [&](unsigned member, std::size_t at) {
    // Each member clears its own. Memory that another thread frees goes on to be that thread's,
    // in the same cache lines as this one's.
    Notebook& notebook = notebooks_[member];
    if (std::exchange(notebook.first_row, rows_.size()) != rows_.size()) {
      notebook.shelves.clear();
      notebook.sends.clear();
    }
    study(lessons[at], notebook);
  });

  const auto first_send = static_cast<Id>(sends_.size());
  std::uint64_t of_rows = 0;
  std::uint64_t of_effects = 0;
  crew.both([&] { of_rows = record_rows(lessons, first_send); },
            [&] { of_effects = record_effects(lessons); });
  checksum_ = mixed(mixed(checksum_, of_rows), of_effects);
  return true;
}

void Tables::learn_links(const ByTable<std::vector<Miss>>& misses) {
  for (const auto [node, inbox, envelope] : misses.pushes)
    mailroom_.learn_push(node, inbox, envelope);
  for (const Miss& miss : misses.pops) mailroom_.learn_pop(miss.node, miss.argument);
}

Table<Tables::Lesson> Tables::enrol(std::span<const Miss> misses) {
  Table<Lesson> lessons;
  lessons.reserve(misses.size());
  constexpr std::size_t ahead = 12;
  for (std::size_t at = 0; at < misses.size(); ++at) {
    const Miss& soon = misses[std::min(at + ahead, misses.size() - 1)];
    sites_[soon.node].rows.view().fetch(Memo::key(soon.subject, soon.argument));
    const Miss& miss = misses[at];
    Memo& known = sites_[miss.node].rows;
    const std::uint64_t key = Memo::key(miss.subject, miss.argument);
    if (known.find(key) != unknown) continue;
    known.add(key, static_cast<Id>(rows_.size() + lessons.size()));
    lessons.push_back({miss.subject, {NodeId{miss.node}, InputId{miss.argument}, 0, {}}});
  }
  return lessons;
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
    Envelope envelope{{node, before->incarnation}, std::move(send.message)};
    const Id id = mailroom_.find(envelope);
    notebook.sends.push_back({{id, static_cast<std::uint32_t>(send.to.index()), only}});
    if (id == unknown) notebook.sends.back().envelope = std::move(envelope);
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
    rows_.push_back(row);
  }
  return checksum;
}

std::uint64_t Tables::record_effects(std::span<const Lesson> lessons) {
  std::uint64_t checksum = 0;
  for (const Lesson& lesson : lessons) {
    notes_.push_back(lesson.notes);
    for (Id at = lesson.row.sends_begin; at < lesson.row.sends_end; ++at) {
      const Notebook::Draft& draft = lesson.notebook->sends[at];
      Send& send = sends_.emplace_back(draft.send);
      if (send.envelope == unknown) send.envelope = mailroom_.intern(draft.envelope);
      checksum = mixed(checksum, Memo::key(send.envelope, send.to));
    }
  }
  return checksum;
}

}  // namespace ringcheck::explorer

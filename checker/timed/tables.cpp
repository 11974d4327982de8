#include "checker/timed/tables.hpp"

#include <algorithm>
#include <ringcheck/detail/show.hpp>

namespace ringcheck::timed {
namespace {

using HashedPart = std::pair<std::uint64_t, const Part*>;

bool comes_before(HashedPart left, HashedPart right) {
  const auto outside = [](HashedPart it) {
    const Part& part = *it.second;
    return std::tuple<std::uint64_t, NodeId, bool, bool, const DueTimes&>{
        it.first, part.node, part.envelope.message != nullptr, part.cut, part.due};
  };
  if (const auto order = outside(left) <=> outside(right); std::is_neq(order))
    return std::is_lt(order);
  return std::is_lt(left.second->envelope.message
                        ? compare(left.second->envelope, right.second->envelope)
                        : compare(left.second->local, right.second->local));
}

Part rewritten(Part part, const Rewrite& rewrite) {
  part.local.process = timed::rewritten(std::move(part.local.process), rewrite);
  part.envelope = timed::rewritten(std::move(part.envelope), rewrite);
  for (std::optional<Instant>& due : part.due) {
    if (due) due = instant_of(rewrite(TimeKind::instant, word_of(*due)));
  }
  return part;
}

/// A property that throws has a witness, so that the run to it is shown.
Leaf witness_of(const Property& property, ClusterView view) try {
  const bool found = property.tests_states() && property.is_witnessed_by(view);
  return {found ? Leaf::Kind::witness : Leaf::Kind::nothing};
} catch (const UserCodeError& error) {
  return {Leaf::Kind::witness, error.what()};
}

Leaf excluded_if(bool excluded) { return {excluded ? Leaf::Kind::excluded : Leaf::Kind::nothing}; }

}  // namespace

std::size_t DiscreteState::Hash::operator()(const DiscreteState& state) const {
  std::uint64_t hash = state.used.crashes + 8 * state.used.drops;
  for (const PartId part : state.parts) detail::digest(hash, part);
  return hash ^ hash >> 32;
}

Tables::Tables(const World& start, const std::vector<Property>& properties, std::int64_t coarseness)
    : protocol_(start.protocol()),
      system_(start.system()),
      properties_(properties),
      decisions_(terms_, {Drift{system_.timing.value()}, coarseness}),
      ids_(comes_before) {}

Instant Tables::present_on(Peer life) {
  return instant_of(terms_.word_for({Reading{{}, clock_for(life, system_.slots())}}));
}

NewPart Tables::add(Part part) {
  const TimeScope plain{nullptr};
  const bool is_message = part.envelope.message != nullptr;
  const auto owner = is_message ? Variable::message : static_cast<std::uint8_t>(part.node.index());
  std::vector<Source> sources;
  part = rewritten(std::move(part), [&](TimeKind kind, std::int64_t word) {
    return terms_.renamed(kind, word, owner, sources);
  });
  if (is_message && system_.timing->delay)
    sources.push_back({{}, std::exchange(part.envelope.sent, {}).count()});
  if (is_message && system_.persistent && !sources.empty())
    throw NoProof{"it does not cover times in messages on persistent links; try --duplicates"};
  part.variables = sources.size();

  const AnyNode* const node = part.local.process.durable();
  const std::uint64_t hash = is_message        ? part.envelope.message->hash()
                             : node != nullptr ? node->hash()
                                               : 0;
  if (const auto known = ids_.find({hash, &part}); known != ids_.end())
    return {known->second, std::move(sources)};
  add_limits(part);
  const auto id = static_cast<PartId>(entries_.size());
  entries_.push_back(
      std::make_unique<Entry>(Entry{std::move(part), std::vector<Use>(sources.size())}));
  ids_.emplace(HashedPart{hash, &entry(id).part}, id);
  for (const Branch& limit : entry(id).part.limits)
    note_uses(limit, [&](std::uint8_t /*owner*/) { return id; });
  return {id, std::move(sources)};
}

void Tables::add_limits(Part& part) {
  const std::optional<Nanoseconds> delay = system_.timing->delay;
  const auto limit = [&](const Reading& from, std::int64_t offset) {
    part.limits.push_back(
        decisions_.branch_on({{from}, {{{}, from.clock}}, offset + delay->count()}));
  };
  if (delay && part.envelope.message)
    limit({{Variable::message, static_cast<std::uint8_t>(part.variables - 1)}, ClockId::true_time},
          0);
  for (const std::optional<Instant>& due : part.due) {
    if (const Term term = terms_[due ? word_of(*due) : 0]; term.plus)
      limit(*term.plus, term.offset);
  }
}

std::vector<NewPart> Tables::parts_of(const World& world) {
  if (world.clocks().were_read()) throw NoProof{takes_a_number};
  const Wait& passed = world.clocks().passed();
  const Rewrite from_present = [&](TimeKind kind, std::int64_t word) {
    const std::optional<ClockId> clock = clock_of(word);
    if (kind != TimeKind::instant || !clock) return word;
    const Nanoseconds counted = passed.counted[node_of(*clock, system_.slots())];
    return terms_.word_for({Reading{{}, *clock}, {}, word - origin_of(*clock) - counted.count()});
  };
  std::vector<NewPart> parts;
  for (const NodeId node : world.nodes())
    parts.push_back(
        add(rewritten({node, world.local(node), world.clocks().due(node)}, from_present)));
  for (const NodeId node : world.nodes()) {
    for (Envelope envelope : world.inbox(node)) {
      if (system_.timing->delay) envelope.sent -= passed.length;
      parts.push_back(add(rewritten({.node = node, .envelope = envelope}, from_present)));
    }
  }
  const auto by_link_and_shape = [&](const NewPart& it) {
    return std::tuple{(*this)[it.part].node, (*this)[it.part].envelope.from.node, it.part};
  };
  if (!system_.keeps_order())
    std::ranges::stable_sort(std::span{parts}.subspan(system_.slots()), {}, by_link_and_shape);
  return parts;
}

std::vector<Tables::OwnStep>& Tables::own_steps(PartId node) {
  Entry& known = entry(node);
  if (known.own_steps) return *known.own_steps;
  std::set<Step> steps;
  const Diagram guards = decisions_.explore([&] {
    known.part.local.for_each_step(system_, [&](StepKind kind, ActionCall call) {
      steps.insert({kind, known.part.node, {}, call.action, call.argument});
    });
    return Leaf{};
  });
  auto& own = known.own_steps.emplace();
  for (const Step& step : steps) own.push_back({step});
  if (guards == Diagram::nothing) return own;
  // Its only other leaves are refusals, which count if the search comes to them.
  note_uses(guards, [&](std::uint8_t /*owner*/) { return node; });
  own.push_back({{StepKind::action, known.part.node}, guards});
  return own;
}

Diagram Tables::row(PartId node, OwnStep& own) {
  if (!own.row) own.row = tabulate(node, own.step, PartId::none);
  return *own.row;
}

Diagram Tables::delivery(PartId node, PartId message) {
  const auto [place, is_new] = deliveries_.try_emplace(pair_of(node, message));
  if (is_new) place->second = tabulate(node, {StepKind::deliver, (*this)[node].node}, message);
  return place->second;
}

Diagram Tables::report(PartId node, const Step& step) {
  const auto [place, is_new] = reports_.try_emplace({node, step});
  if (is_new) place->second = tabulate(node, step, PartId::none);
  return place->second;
}

Diagram Tables::tabulate(PartId node, const Step& step, PartId message) {
  std::optional<Diagram> row;
  std::vector<Choices> all_choices{Choices{}};
  for (std::size_t next = 0; next < all_choices.size(); ++next) {
    const Step chosen = step.with(all_choices[next]);
    const Diagram one =
        decisions_.explore([&] { return run_step(node, chosen, message, all_choices); });
    row = decisions_.either(row.value_or(one), one);
  }
  note_uses(*row, [&](std::uint8_t owner) { return owner == Variable::message ? message : node; });
  return *row;
}

bool Tables::offers(const Part& part, const Step& step) {
  if (is_on_link(step.kind)) return true;
  if (is_report(step.kind)) return !part.local.process.knows_down(step.peer);
  bool offered = false;
  part.local.for_each_step(system_, [&](StepKind kind, ActionCall call) {
    offered |= kind == step.kind && call == ActionCall{step.position, step.argument};
  });
  if (!offered || !is_action(step.kind)) return offered;
  const Instant now = present_on({part.node, part.local.incarnation});
  return deadline_of(part.local.process, protocol_.actions[step.position], now) <= now;
}

Leaf Tables::run_step(PartId node, const Step& step, PartId message,
                      std::vector<Choices>& all_choices) {
  const Part& before = (*this)[node];
  if (!offers(before, step)) return {};
  Leaf leaf{Leaf::Kind::step, {}, step, node, message};
  const StepRule& rule = rule_of(step.kind);
  Part after{before.node, before.local};
  if (rule.life == StepRule::Life::ends) {
    after.local = before.local.crashed(system_);
    leaf.made.push_back(add(std::move(after)));
    return leaf;
  }
  if (rule.life == StepRule::Life::begins)
    after.local = before.local.restarted(protocol_, system_, before.node);
  const Peer self{before.node, after.local.incarnation};
  std::optional<Envelope> envelope;
  if (message != PartId::none) envelope = (*this)[message].envelope;
  Input input = input_of(protocol_, step, envelope).value();
  input.choices = step.choices;
  input.now = present_on(self);
  Outcome outcome = react(after.local.process, input, system_, Fences::counted);

  const auto next = detail::next_after(outcome.reaction.choices);
  if (next && std::ranges::count(all_choices, *next) == 0) all_choices.push_back(*next);
  leaf.step.choices = detail::number_of(outcome.reaction.choices);
  leaf.note = std::move(outcome.breach.text);
  after.local.process = std::move(outcome.after);
  after.cut = outcome.cut;
  if (system_.timing->delay && !after.cut)
    after.due = due_after(after.local.process, input, before.due);
  leaf.made.push_back(add(std::move(after)));
  for (const Outgoing& send : outcome.reaction.sends) {
    leaf.made.push_back(add({.node = send.to, .envelope = envelope_of(self, send, system_)}));
    leaf.made.back().only = send.incarnation;
  }

  NewPart same{node};
  while (same.sources.size() < before.variables) {
    same.sources.push_back({{static_cast<std::uint8_t>(before.node.index()),
                             static_cast<std::uint8_t>(same.sources.size())}});
  }
  leaf.idle = leaf.note.empty() && leaf.made == std::vector{same};
  return leaf;
}

bool Tables::is_outdated(PartId end, PartId message) {
  const auto [place, is_new] = outdated_.try_emplace(pair_of(end, message));
  if (!is_new) return place->second;
  const Diagram answer = decisions_.explore([&] {
    const Part& sent = (*this)[message];
    return excluded_if(
        ringcheck::is_outdated((*this)[end].local.process, sent.node, sent.envelope));
  });
  if (!Decisions::is_leaf(answer))
    throw NoProof{"it does not cover an outdated() that compares times"};
  const Leaf& leaf = decisions_.leaf(answer);
  if (leaf.kind == Leaf::Kind::refusal) throw NoProof{leaf.note};
  return place->second = leaf.kind == Leaf::Kind::excluded;
}

const std::vector<Diagram>& Tables::tests(const DiscreteState& state) {
  const bool with_links = links_are_read_;
  DiscreteState key{state.parts};
  if (!with_links) key.parts.resize(system_.slots());
  if (const auto known = tests_.find(key); known != tests_.end()) return known->second;
  std::vector<Diagram> diagrams = tabulate_tests(key);
  if (links_are_read_ == with_links) return tests_[std::move(key)] = std::move(diagrams);
  tests_.clear();
  return tests(state);
}

std::vector<Diagram> Tables::tabulate_tests(const DiscreteState& state) {
  const std::size_t slots = system_.slots();
  std::vector<Inbox> inboxes(slots);
  for (std::size_t place = slots; place < state.parts.size(); ++place) {
    const Part& part = (*this)[state.parts[place]];
    inboxes[part.node.index()].push_back(
        timed::rewritten(part.envelope, [&](TimeKind /*kind*/, std::int64_t word) {
          Term term = terms_[word];
          for (std::optional<Reading>* const reading : {&term.plus, &term.minus}) {
            if (*reading) (*reading)->moment.owner += static_cast<std::uint8_t>(place - slots);
          }
          return terms_.word_for(term);
        }));
  }
  std::vector<NodeView> view;
  for (std::size_t node = 0; node < slots; ++node) {
    const Part& part = (*this)[state.parts[node]];
    NodeView& it = view.emplace_back(view_of(part.local.process, inboxes[node]));
    if (!links_are_read_) it.inbox = nullptr;
    it.links_read = &links_are_read_;
    if (part.local.process.up()) it.now = present_on({part.node, part.local.incarnation});
  }
  std::vector<Diagram> diagrams;
  const auto add_test = [&](const std::function<Leaf()>& test) {
    diagrams.push_back(decisions_.explore(test));
    note_uses(diagrams.back(),
              [&](std::uint8_t owner) { return state.parts[Variable{owner}.place(slots)]; });
  };
  for (const Property& property : properties_) add_test([&] { return witness_of(property, view); });
  add_test(
      [&] { return excluded_if(protocol_.state_bound && !within_state_bound(protocol_, view)); });
  return diagrams;
}

void Tables::note_uses(const Branch& branch, const std::function<PartId(std::uint8_t)>& part_of) {
  if (!branch.test.is_difference()) return;
  bounds_.insert({branch.if_yes, branch.if_no});
  const bool has_present =
      branch.later.owner == Variable::present || branch.earlier.owner == Variable::present;
  const std::int64_t age = std::max(std::abs(branch.if_yes >> 1), std::abs(branch.if_no >> 1));
  for (const Variable variable : {branch.later, branch.earlier}) {
    if (variable.owner == Variable::present) continue;
    Use& use = entry(part_of(variable.owner)).uses[variable.index];
    use = std::max(use, Use{has_present ? age : Use::diagonal});
  }
}

void Tables::note_uses(Diagram root, const std::function<PartId(std::uint8_t)>& part_of) {
  if (Decisions::is_leaf(root)) return;
  for (const Diagram it : decisions_.all_below(root)) {
    if (!Decisions::is_leaf(it)) note_uses(decisions_.branch(it), part_of);
  }
}

}  // namespace ringcheck::timed

#include "checker/reduced/parts.hpp"

#include <algorithm>
#include <ringcheck/detail/assert.hpp>

namespace ringcheck::reduced {
namespace {

constexpr std::uint64_t work_of_learning = 30;

}  // namespace

Parts::Parts(const World& start, const std::vector<Property>& properties, Work& work)
    : table_(start, properties, work.cutoff),
      work_(work),
      locals_(system().slots(), Growing{Part::none}),
      messages_(locals_) {
  const explorer::ChannelTable& channels = table_.channels();
  for (const explorer::StateVector& ids : table_.starts()) {
    State& state = starts_.emplace_back(start.spent());
    for (const NodeId node : start.nodes()) {
      const std::size_t at = node.index();
      state.locals.push_back(local(node, ids[explorer::local_field(at)]));
      for (const Envelope& envelope : channels.inbox(at, ids[explorer::inbox_field(at)])) {
        state.messages.push_back(
            message(node, explorer::input_id(InputKind::message, channels.find(envelope))));
      }
    }
    sort(state.messages);
    if (table_.has_history()) state.history = ids.back();
  }
}

RowId Parts::learn(Part before, InputId input) {
  work_.add(work_of_learning);
  const NodeId node = (*this)[before].node;
  explorer::ByTable<std::vector<explorer::Miss>> misses;
  misses.rows.push_back({static_cast<Id>(node.index()), (*this)[before].id, number_of(input)});
  {
    const UserCall::MadeUpInputs made_up{UserCall::MadeUpInputs::By::reduced_search};
    if (const auto cause = table_.learn(misses, this_thread_, {})) throw Stopped{*cause};
  }
  const RowId first{static_cast<Id>(runs_.size())};
  RINGCHECK_ASSERT(table_.rows().size() > runs_.size());
  while (runs_.size() < table_.rows().size()) add_run(before, input, table_.rows()[runs_.size()]);
  work_.add(work_of_learning * (runs_.size() - number_of(first) - 1));
  return first;
}

void Parts::add_run(Part before, InputId input, const explorer::Row& row) {
  const auto first = static_cast<Id>(sent_.size());
  for (Id at = row.sends_begin; at < row.sends_end; ++at) {
    const auto [envelope, to, only] = table_.sends()[at];
    sent_.push_back({message(NodeId{to}, explorer::input_id(InputKind::message, envelope)),
                     only == Incarnation::none ? std::nullopt : std::optional{only}});
  }
  std::ranges::stable_sort(std::span{sent_}.subspan(first), {},
                           [&](const Sent& it) { return (*this)[it.message].node; });
  runs_.push_back({before, input, local((*this)[before].node, row.after), row.flags, first,
                   static_cast<Id>(sent_.size())});
}

Part Parts::local(NodeId node, Id id) {
  if (const Part known = locals_[node.index()][id]; known != Part::none) return known;
  const explorer::NodeTable& table = table_.nodes()[node.index()];
  const explorer::LocalFacts& known = table.facts[id];
  PartFacts facts{.id = id, .node = node, .life = {node, known.incarnation}, .up = known.up};
  if (known.up && system().faults.crashes > 0) facts.crashed = local(node, table.crashed[id]);
  for_each_kind(known.kinds & ~fault_kinds, [&](StepKind kind) {
    if (!is_action(kind)) facts.own_moves.push_back({kind, node, explorer::input_id(kind)});
  });
  facts.own_faults = known.kinds & fault_kinds;
  for (const auto [input, kind] : table.actions_in(id))
    facts.own_moves.push_back({kind, node, input});
  return locals_[node.index()][id] = add(std::move(facts));
}

Part Parts::message(NodeId to, InputId input) {
  const Id id = explorer::envelope_in(input);
  Part& part = messages_[to.index()][id];
  if (part != Part::none) return part;
  return part = add({.id = id,
                     .node = to,
                     .life = envelope(input).from,
                     .is_message = true,
                     .survives_crash = survives_crash(envelope(input), system())});
}

Part Parts::add(PartFacts facts) {
  facts_.push_back(std::move(facts));
  return Part{static_cast<Id>(facts_.size() - 1)};
}

const Process& Parts::process(Part local) const {
  const PartFacts& facts = (*this)[local];
  return table_.nodes()[facts.node.index()].states[facts.id].process;
}

void Parts::sort(std::vector<Part>& messages) const {
  if (system().persistent) return std::sort(messages.begin(), messages.end());
  const bool by_age = system().keeps_order();
  std::ranges::stable_sort(messages, {}, [&](Part it) {
    return std::tuple{(*this)[it].node, (*this)[it].life.node, by_age ? Part::none : it};
  });
}

}  // namespace ringcheck::reduced

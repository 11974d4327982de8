#include "checker/abstraction/ranked_checker.hpp"

#include <array>

namespace ringcheck::order {
namespace {

/// The shortest way to one of them may be unreal, so several are kept.
constexpr std::size_t premise_states_kept = 100;

}  // namespace

RankedChecker::RankedChecker(const explorer::SearchPlan& plan, RankedTables& tables,
                             explorer::Graph& graph)
    : plan_(plan),
      tables_(tables),
      graph_(graph),
      witnesses_(plan.properties.size()),
      premise_states_(plan.properties.size()),
      view_(tables.plain().nodes().size()),
      labels_(view_.size()) {}

template <class Check>
void RankedChecker::with_view(std::span<const Word> key, const Check& check) {
  std::array<const Process*, max_nodes>
      processes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  Sums sums;
  for (std::size_t node = 0; node < view_.size(); ++node) {
    processes[node] = &tables_.marked_process(key, node);
    view_[node] = view_of(*processes[node], tables_.marked_inbox(key, node));
    sums += labels_[node] = tables_.facts(key, node).labels;
  }
  tables_.monitor().run_hooks([&] {
    for (std::size_t node = 0; node < view_.size(); ++node)
      sums += tables_.plain().labels().of_inbox(*processes[node], *view_[node].inbox);
    check(sums);
  });
}

template <class Test>
void RankedChecker::note_if(std::size_t property, const Witness& witness, const Test& test) try {
  if (!witnesses_[property] && test()) note_witness(property, witness);
} catch (const UserCodeError&) {
  note_witness(property, witness);  // The error is reported when the run is replayed.
}

void RankedChecker::note_witness(std::size_t property, const Witness& witness) {
  if (witnesses_[property]) return;
  witnesses_[property] = witness;
  new_witnesses_.push_back(property);
}

void RankedChecker::note_exercising(StateId state) {
  if (exercising_.empty() || exercising_.back() != state) exercising_.push_back(state);
}

void RankedChecker::check_state(StateId state, std::span<const Word> key,
                                const explorer::StateFacts& facts) {
  const std::uint64_t situations = coverage_.situations;
  with_view(key, [&](Sums sums) {
    const explorer::ShownState shown{state, StateSummary::of(sums, facts.kinds), labels_, view_};
    tables_.plain().labels().add_situations(sums, coverage_);
    for (std::size_t index = 0; index < plan_.properties.size(); ++index) {
      note_if(index, {state}, [&] {
        if (plan_.has_marks(index)) mark(shown, plan_, index, tables_.plain(), graph_, coverage_);
        return plan_.properties[index].is_witnessed_by(shown.summary, view_);
      });
      if (plan_.properties[index].kind == Property::Kind::leads_to &&
          (graph_.marks(plan_.column(index))[state] & explorer::goal_mark::premise) != 0 &&
          premise_states_[index]++ < premise_states_kept) {
        note_exercising(state);
      }
    }
  });
  if (coverage_.situations != situations || (coverage_.reordered == 0 && facts.reordered > 0))
    note_exercising(state);
  coverage_.reordered += facts.reordered;
}

void RankedChecker::check_step(const Witness& step, explorer::Label label, bool fence_falls,
                               std::span<const Word> after) {
  const std::uint32_t flags = tables_.plain().rows()[label.row()].flags;
  if ((flags & explorer::row_flag::violations) != 0 || fence_falls) {
    for (std::size_t at = 0; at < witnesses_.size(); ++at) {
      if (plan_.properties[at].kind == Property::Kind::fence_order
              ? fence_falls
              : (flags & explorer::violation_flag(plan_.properties, at)) != 0) {
        note_witness(at, step);
      }
    }
  }
  if (label.cut()) {
    if (!tables_.plain().leads_nowhere(label.row())) check_beyond_bound(step, after);
    ++coverage_.cut;
    return;
  }
  const std::uint64_t situations = coverage_.situations;
  if ((flags & explorer::row_flag::serves) != 0) coverage_.add(Situation::grant);
  if ((flags & explorer::row_flag::fenced) != 0) coverage_.add(Situation::fence);
  const bool first_of_its_kind = ++coverage_.steps.at(index_of(label.kind())) == 1;
  if (first_of_its_kind || coverage_.situations != situations) note_exercising(step.state);
}

void RankedChecker::check_beyond_bound(const Witness& step, std::span<const Word> after) {
  with_view(after, [&](Sums sums) {
    const auto summary = StateSummary::beyond_bound(sums, tables_.plain().system());
    for (std::size_t index = 0; const Property& property : plan_.properties)
      note_if(index++, step, [&] { return property.is_witnessed_by(summary, view_); });
  });
}

}  // namespace ringcheck::order

#include "checker/reduced/reduced_search.hpp"

#include <algorithm>

namespace ringcheck::reduced {
namespace {

/// A run on persistent links may not be possible on the real ones, while the next one is.
constexpr unsigned most_failed_runs = 256;
constexpr std::uint64_t work_of_a_replayed_move = 100;
constexpr std::uint64_t work_of_a_pass = 500;

}  // namespace

ReducedSearch::Guesses::Guesses(ReducedSearch& search)
    : symmetry(search.parts_, search.classes(), search.work_),
      canonical(search.parts_, symmetry, search.work_),
      dead(search.parts_, symmetry, search.work_),
      checker(search.parts_, symmetry, search.properties_, search.open_, search.work_) {}

ReducedSearch::Pass::Pass(ReducedSearch& search)
    : stepper(search.parts_, search.guesses_->symmetry, search.guesses_->dead, search.techniques_,
              search.work_),
      store(search.parts_.system().slots(),
            search.techniques_.subsumption && search.parts_.system().persistent, search.work_),
      failed_runs(search.properties_.size()) {}

ReducedSearch::ReducedSearch(const World& start, const std::vector<Property>& properties,
                             const std::vector<bool>& settled, const Techniques& techniques,
                             Confirm confirm, Work& work)
    : parts_(start, properties, work),
      properties_(properties),
      settled_(settled),
      techniques_(techniques),
      confirm_(std::move(confirm)),
      work_(work),
      open_(properties.size(), true),
      reads_links_(properties.size()) {}

bool ReducedSearch::advance(std::uint64_t units) {
  for (const std::uint64_t until = work_.done + units; work_.done < until;) {
    try {
      if (!pass_) begin_pass();
      update_open();
      const bool wanted = std::ranges::count(open_, true) > 0;
      if (wanted && expand_next()) continue;
      if (!guesses_->dead.revise()) {
        pass_->is_complete = wanted;
        return true;
      }
      pass_.reset();
    } catch (const Asymmetry& asymmetry) {
      refuted_.insert(asymmetry.swap);
      pass_.reset();
      guesses_.reset();
    }
  }
  return false;
}

void ReducedSearch::begin_pass() {
  work_.add(work_of_a_pass);
  if (!guesses_) guesses_ = std::make_unique<Guesses>(*this);
  pass_ = std::make_unique<Pass>(*this);
  update_open();
  for (Id start = 0; start < parts_.starts().size(); ++start) {
    next_ = parts_.starts()[start];
    pass_->stepper.reduce_start(next_);
    visit(next_, {.start = start}, 0);
  }
}

void ReducedSearch::update_open() {
  for (std::size_t index = 0; index < open_.size(); ++index) {
    if (guesses_->checker.reads_links(index)) reads_links_[index] = true;
    const bool open =
        !settled_[index] && !reads_links_[index] && pass_->failed_runs[index] < most_failed_runs;
    if (open != open_[index]) guesses_->checker.forget();
    open_[index] = open;
  }
}

bool ReducedSearch::expand_next() {
  const std::optional<StateId> id = pass_->store.take_next(current_);
  if (!id) return false;
  for (const Move& first : pass_->stepper.moves(current_)) {
    for (std::optional move{first}; move;) {
      next_ = current_;
      const std::uint32_t flags = pass_->stepper.apply(next_, *move);
      const auto cut_before = pass_->cut;
      visit(next_, {id, *move}, flags);
      if (pass_->cut == cut_before) pass_->stepper.count(*move);
      if ((flags & explorer::row_flag::chooses) == 0) break;
      move = pass_->stepper.next_outcome(current_, *move);
    }
  }
  return true;
}

void ReducedSearch::visit(State& state, const Arrival& arrival, std::uint32_t flags) {
  namespace row_flag = explorer::row_flag;
  if ((flags & row_flag::violations) != 0) {
    for (std::size_t index = 0; index < open_.size(); ++index) {
      if ((flags & explorer::violation_flag(properties_, index)) != 0)
        report({index, {}}, arrival, false);
    }
  }
  if ((flags & row_flag::hook_throws) != 0) {
    pass_->has_a_hook_thrown = true;
    return;
  }
  // A state beyond the bound is checked, but no run goes on from it.
  bool cut = (flags & row_flag::cut) != 0;
  const bool canonical = !cut;
  if (canonical) guesses_->canonical.rename(state);
  cut = cut || !guesses_->checker.within_bound(state);
  pass_->cut += cut ? 1 : 0;
  if (!cut && !pass_->store.add(state, arrival)) return;
  for (const Witness& witness : guesses_->checker.witnesses(state))
    report(witness, arrival, canonical);
}

void ReducedSearch::report(const Witness& witness, const Arrival& arrival, bool canonical) {
  if (!open_[witness.property]) return;
  ReducedRun run = run_to(arrival, canonical);
  rename(run, witness.renaming);
  if (!confirm_(witness.property, parts_, run)) ++pass_->failed_runs[witness.property];
  update_open();
  work_.add(work_of_a_replayed_move * run.moves.size());
}

// Takes the moves again. Each time that the state is renamed, so is the run up to there.
ReducedRun ReducedSearch::run_to(const Arrival& arrival, bool canonical) {
  std::vector<Move> moves;
  const Arrival* first = &arrival;
  for (; first->parent; first = &pass_->store.arrival(*first->parent)) moves.push_back(first->move);
  ReducedRun run{first->start};
  State state = parts_.starts()[run.start];
  pass_->stepper.reduce_start(state, &run.moves);
  for (; !moves.empty(); moves.pop_back()) {
    rename(run, guesses_->canonical.rename(state));
    pass_->stepper.apply(state, moves.back(), &run.moves);
  }
  if (canonical) rename(run, guesses_->canonical.rename(state));
  return run;
}

void ReducedSearch::rename(ReducedRun& run, const Renaming& renaming) {
  Symmetry& symmetry = guesses_->symmetry;
  for (const Generator generator : renaming) {
    for (auto& [move, for_message] : run.moves) {
      move = symmetry.image(generator, move);
      if (for_message != Part::none) for_message = symmetry.image(generator, for_message);
    }
  }
}

ReducedSearch::Outcome ReducedSearch::outcome(std::size_t property) const {
  if (reads_links_[property]) return Outcome::reads_links;
  if (pass_ && pass_->failed_runs[property] > 0) return Outcome::unconfirmed;
  return pass_ && pass_->is_complete ? Outcome::no_witness : Outcome::unfinished;
}

std::vector<NodeSet> ReducedSearch::classes() const {
  return classes_of(techniques_.symmetry ? parts_.system().slots() : 0, refuted_);
}

Coverage ReducedSearch::coverage() const {
  Coverage coverage = pass_->stepper.coverage();
  coverage += parts_.table().histories().coverage();
  coverage.cut = pass_->cut;
  return coverage;
}

}  // namespace ringcheck::reduced

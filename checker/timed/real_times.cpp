#include "checker/timed/real_times.hpp"

#include <z3++.h>
#include <map>

#include "checker/timed/followed_run.hpp"

namespace ringcheck::timed {
namespace {

/// For each query, in Z3's own units, of which it spends about ten million a second.
constexpr unsigned most_solver_work = 3'000'000;

/// The conditions on the times of one path. Move `i` happens at moment `i + 1`, and one more moment
/// follows the last.
class Timetable {
 public:
  /// Times are multiples of `unit` nanoseconds, or any real numbers if that is 0.
  Timetable(z3::context& context, const Tables& tables, const World& start, std::int64_t unit)
      : context_(context), solver_(context, z3::solver::simple{}), tables_(tables), unit_(unit) {
    z3::params settings{context};
    settings.set("rlimit", most_solver_work);
    settings.set("ctrl_c", false);
    solver_.set(settings);
    const Wait& passed = start.clocks().passed();
    std::vector<z3::expr>& first = passed_.emplace_back();
    for (const Nanoseconds counted : passed.counted) first.push_back(number(counted.count()));
    first.push_back(number(passed.length.count()));
  }

  /// Returns whether there are such times.
  bool solve(const Path& path, FollowedRun run) {
    for (const Move& move : path.moves) {
      add_moment(run);
      require_leaf(move.row, move.leaf, run, move.place);
      run.take(move);
    }
    add_moment(run);
    require_leaf(path.test, path.witness, run, tables_.system().slots());
    return check();
  }

  /// Of those that the path tests.
  [[nodiscard]] std::int64_t longest_length() const { return longest_length_; }

  /// Leaves out each wait and each clock's drift that the run can do without, and keeps it short.
  Moments simplest() {
    const std::size_t slots = tables_.system().slots();
    for (std::size_t node = 0; node < slots; ++node) {
      z3::expr_vector keeps_time{context_};
      for (std::size_t at = 1; at < passed_.size(); ++at)
        keeps_time.push_back(growth(at, node) == growth(at, slots));
      prefer(z3::mk_and(keeps_time));
    }
    for (std::size_t at = 1; at < passed_.size(); ++at) prefer(growth(at, slots) == 0);
    const z3::expr length = passed_.back().back() - passed_.front().back();
    for (const int sixteenths : {1, 8, 14}) {
      while (prefer(16 * length < sixteenths * model_.value().eval(length, true))) continue;
    }
    Moments moments;
    for (const std::vector<z3::expr>& clocks : passed_) {
      Wait& moment = moments.emplace_back();
      for (const z3::expr& it : clocks)
        moment.counted.emplace_back(model_.value().eval(it, true).get_numeral_int64());
      moment.length = moment.counted.back();
      moment.counted.pop_back();
    }
    return moments;
  }

 private:
  [[nodiscard]] z3::expr number(std::int64_t value) const {
    return unit_ == 0 ? context_.real_val(value) : context_.int_val(value);
  }
  [[nodiscard]] z3::expr growth(std::size_t moment, std::size_t clock) const {
    return passed_[moment][clock] - passed_[moment - 1][clock];
  }

  bool check() {
    if (solver_.check() != z3::sat) return false;
    model_ = solver_.get_model();
    return true;
  }
  /// Adds the condition if the others allow it, and returns whether they do.
  bool prefer(const z3::expr& condition) {
    solver_.push();
    solver_.add(condition);
    if (model_.value().eval(condition, true).is_true() || check()) return true;
    solver_.pop();
    return false;
  }

  void add_moment(FollowedRun& run) {
    const std::size_t slots = tables_.system().slots();
    const std::size_t moment = passed_.size();
    passed_.emplace_back();
    for (std::size_t clock = 0; clock <= slots; ++clock) {
      const z3::symbol name = context_.int_symbol(static_cast<int>(moment * (slots + 1) + clock));
      const z3::expr count = context_.constant(name, number(0).get_sort());
      passed_.back().push_back(passed_[0][clock] +
                               count * number(std::max<std::int64_t>(unit_, 1)));
      solver_.add(passed_.back().back() <= number(longest_time.count()));
    }
    const auto [over, under] = tables_.decisions().scale().drift;
    const z3::expr length = growth(moment, slots);
    solver_.add(length >= 0);
    for (std::size_t node = 0; node < slots; ++node) {
      solver_.add(number(under) * growth(moment, node) >= number(under - over) * length);
      solver_.add(number(under) * growth(moment, node) <= number(under + over) * length);
    }
    run.go_to(moment);
    for (std::size_t place = 0; place < run.state().parts.size(); ++place) {
      for (const Branch& limit : tables_[run.state().parts[place]].limits)
        solver_.add(!says_yes(limit.test, run, place));
    }
  }

  z3::expr says_yes(const Test& test, const FollowedRun& run, std::size_t first_message) {
    longest_length_ = std::max(longest_length_, std::abs(test.offset));
    const std::size_t slots = tables_.system().slots();
    const auto value = [&](const Reading& reading) {
      const auto [moment, offset] = run.value_of(reading.moment, first_message);
      return passed_[moment]
                    [reading.clock == ClockId::true_time ? slots : node_of(reading.clock, slots)] +
             number(origin_of(reading.clock) + offset);
    };
    z3::expr total = number(test.offset);
    for (const Reading& it : test.plus) total = total + value(it);
    for (const Reading& it : test.minus) total = total - value(it);
    return total < 0;
  }

  void require_leaf(Diagram root, Diagram leaf, const FollowedRun& run, std::size_t first_message) {
    std::map<Diagram, z3::expr> known;
    const std::function<z3::expr(Diagram)> leads_there = [&](Diagram diagram) -> z3::expr {
      if (Decisions::is_leaf(diagram)) return context_.bool_val(diagram == leaf);
      if (const auto found = known.find(diagram); found != known.end()) return found->second;
      const Branch& branch = tables_.decisions().branch(diagram);
      const z3::expr yes = leads_there(branch.yes);
      const z3::expr no = leads_there(branch.no);
      const z3::expr both = branch.test == Test{}
                                ? yes || no
                                : z3::ite(says_yes(branch.test, run, first_message), yes, no);
      return known.emplace(diagram, both).first->second;
    };
    solver_.add(leads_there(root).simplify());
  }

  z3::context& context_;
  z3::solver solver_;
  const Tables& tables_;
  std::int64_t unit_;
  std::int64_t longest_length_ = 0;
  /// By moment: what each node's clock has counted, and then true time.
  std::vector<std::vector<z3::expr>> passed_;
  std::optional<z3::model> model_;
};

/// Round numbers are easier to read, so it tries large units first.
std::optional<Moments> moments_for(const Path& path, const FollowedRun& run, const Tables& tables,
                                   const World& start) {
  z3::context context;
  Timetable dense{context, tables, start, 0};
  if (!dense.solve(path, run)) return std::nullopt;
  std::int64_t largest = 1;
  // A clock cannot drift by a whole unit over a few of them.
  while (largest * 100'000 <= dense.longest_length()) largest *= 1000;
  for (std::int64_t unit = largest; unit > 0; unit /= 1000) {
    Timetable timetable{context, tables, start, unit};
    if (timetable.solve(path, run)) return timetable.simplest();
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::vector<Step>> with_real_times(const Path& path, World world, Tables& tables,
                                                 Stepper& stepper) {
  FollowedRun run{tables, stepper, world};
  const std::optional<Moments> moments = moments_for(path, run, tables, world);
  if (!moments) return std::nullopt;
  std::vector<Step> steps;
  const auto take = [&](const std::optional<Step>& step) {
    if (!step || !world.allows(*step)) return false;
    world.force(steps.emplace_back(*step));
    return true;
  };
  for (std::size_t at = 1; at < moments->size(); ++at) {
    Wait wait = (*moments)[at];
    const Wait& passed = world.clocks().passed();
    wait.length -= passed.length;
    for (std::size_t node = 0; node < wait.counted.size(); ++node)
      wait.counted[node] -= passed.counted[node];
    if (wait.length > Nanoseconds{} && !take(Step{.kind = StepKind::wait, .wait = wait}))
      return std::nullopt;
    if (at > path.moves.size()) break;
    run.go_to(at);
    if (!take(run.step_for(path.moves[at - 1], world, *moments))) return std::nullopt;
    run.take(path.moves[at - 1]);
  }
  return steps;
}

}  // namespace ringcheck::timed

#include "checker/audit/overlap.hpp"

#include <z3++.h>
#include <algorithm>
#include <vector>

namespace ringcheck::audit {
namespace {

/// Z3's time grows faster than the size of a query, so a query has about this many events.
constexpr std::size_t window_events = 64;
/// Most events between two holdings of one name are about other names, so Z3 gets fewer.
constexpr std::size_t named_events = 8;

class OverlapQuery {
 public:
  OverlapQuery(const Logs& logs, const CausalOrder& order) : logs_(logs), order_(order) {
    z3::params params{context_};
    params.set("auto_config", false);
    params.set("arith.solver", 1U);  // Difference logic, which is all that these queries are.
    solver_.set(params);
    solver_.push();
  }

  /// Adds the question whether `enter` can come before `leave`. Returns the answer by reachability:
  /// it can unless a chain of causes leads from `leave` to `enter`.
  ///
  /// Such a chain lies between the two in the schedule. If many events do, as in an idle ring, Z3
  /// gets only the last `window_events`, and is told which of those are reachable from `leave`
  /// through the events that it does not get.
  bool add(EventId leave, EventId enter) {
    const std::size_t from = order_.position[leave] + 1;
    const std::size_t past = order_.position[enter] + 1;
    const std::size_t most = logs_.events[enter].named ? named_events : window_events;
    const std::size_t shown = std::max(from, past - std::min(past, most));
    const std::size_t base = used_;
    const auto time_of = [&](EventId event) {
      const std::size_t position = order_.position[event];
      return time(base + 1 + (position - shown));
    };
    for (std::size_t position = shown; position < past; ++position) {
      const EventId event = order_.schedule[position];
      for_each_cause(logs_, order_, event, [&](EventId cause) {
        if (order_.position[cause] >= shown) {
          solver_.add(time_of(cause) < time_of(event));
        } else if (leads_to(logs_, order_, leave, cause)) {
          solver_.add(time(base) < time_of(event));
        }
      });
    }
    const std::size_t slots = past > shown ? past - shown : 1;
    overlaps_.push_back(time(base + slots) < time(base));
    used_ += slots + 1;
    return !leads_to(logs_, order_, leave, enter);
  }

  [[nodiscard]] bool full() const { return used_ >= window_events; }
  [[nodiscard]] bool empty() const { return used_ == 0; }

  /// Whether any of the overlaps that were added is possible. It starts a new window.
  z3::check_result ask() {
    solver_.add(z3::mk_or(overlaps_));
    const z3::check_result answer = solver_.check();
    solver_.pop();
    solver_.push();
    overlaps_.resize(0);
    used_ = 0;
    return answer;
  }

 private:
  z3::expr time(std::size_t slot) {
    while (times_.size() <= slot) {
      const z3::symbol name = context_.int_symbol(static_cast<int>(times_.size()));
      times_.push_back(context_.constant(name, context_.int_sort()));
    }
    return times_[slot];
  }

  const Logs& logs_;
  const CausalOrder& order_;
  z3::context context_;
  z3::solver solver_{context_, z3::solver::simple{}};
  std::vector<z3::expr> times_;
  z3::expr_vector overlaps_{context_};
  std::size_t used_ = 0;
};

}  // namespace

OverlapSearch search_overlap(const Logs& logs, const CausalOrder& order) {
  OverlapSearch search;
  try {
    OverlapQuery query{logs, order};
    for (std::size_t next = 1; next < order.holdings.size(); ++next) {
      const EventId leave = order.holdings[next - 1].leave;
      const EventId enter = order.holdings[next].enter;
      const bool same_generation = logs.life_of(leave).generation == logs.life_of(enter).generation;
      const bool overlaps = same_generation && holding_before(logs, order, next) != nullptr &&
                            query.add(leave, enter);
      const bool last = overlaps || next + 1 == order.holdings.size();
      if (query.empty() || !(last || query.full())) continue;

      ++search.queries;
      const z3::check_result answer = query.ask();
      if (answer == z3::unknown) {
        search.undecided = "Z3 gave no answer for the entries up to " + logs.place(enter);
      } else if ((answer == z3::sat) != overlaps) {
        search.undecided = "Z3 and a walk along the causes disagree near " + logs.place(enter);
      } else if (overlaps) {
        search.overlapped = next - 1;
      }
      if (search.undecided || search.overlapped) break;
    }
  } catch (const z3::exception& error) {
    search.undecided = std::string{"Z3 failed: "} + error.msg();
  }
  return search;
}

}  // namespace ringcheck::audit

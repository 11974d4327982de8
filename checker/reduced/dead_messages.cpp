#include "checker/reduced/dead_messages.hpp"

#include <algorithm>

namespace ringcheck::reduced {

// Searches the node's states depth first for one in which the message does something.
bool DeadMessages::is_dead(Part local, Part message, Crashes crashes) {
  const auto guess = [&](Part at) -> Guess& { return guess_at({at, message, crashes}); };
  if (const Guess known = guess(local); known != Guess::none) return known == Guess::dead;
  learn_successors();
  ++visit_;
  std::vector<Part> visited;
  std::vector<std::pair<Part, std::vector<Part>>> path;
  const auto is_alive_at = [&](Part at) {
    if (std::exchange(last_visit_[number_of(at)], visit_) == visit_) return false;
    work_.add(2);
    if (const Guess known = guess(at); known != Guess::none) return known == Guess::alive;
    visited.push_back(at);
    path.emplace_back(at, successors_of(at, crashes));
    return !does_nothing(at, message);
  };
  bool alive = is_alive_at(local);
  while (!alive && !path.empty()) {
    std::vector<Part>& untried = path.back().second;
    if (untried.empty()) {
      path.pop_back();
      continue;
    }
    const Part next = untried.back();
    untried.pop_back();
    alive = is_alive_at(next);
  }
  for (const auto& [at, untried] : path) guess(at) = Guess::alive;
  if (alive) return false;
  for (const Part at : visited) {
    guess(at) = Guess::dead;
    taken_for_dead_.push_back({at, message, crashes});
  }
  return true;
}

bool DeadMessages::revise() {
  by_row_ = Growing<Guess>{};
  while_down_.clear();
  return std::ranges::any_of(std::exchange(taken_for_dead_, {}), [&](const Question& it) {
    return !is_dead(it.local, it.message, it.crashes);
  });
}

DeadMessages::Guess& DeadMessages::guess_at(const Question& question) {
  const auto [local, message, crashes] = question;
  if (!parts_[local].up) return while_down_[question];
  return guess_at(parts_.row(local, parts_[message].input()), crashes);
}

bool DeadMessages::does_nothing(Part local, Part message) {
  if (!parts_[local].up) return true;
  const RowId row = parts_.row(local, parts_[message].input());
  if (!parts_.run(row).does_nothing()) return false;
  // The message is dropped for all images of the node too, so they have to ignore it as well.
  symmetry_.verify(row);
  return true;
}

void DeadMessages::learn_successors() {
  for (const std::vector<RowId>& rows = symmetry_.verified(); rows_read_ < rows.size();) {
    const HandlerRun run = parts_.run(rows[rows_read_++]);
    if (run.after == run.before || (run.flags & explorer::row_flag::cut) != 0) continue;
    std::vector<Part>& known = successors_[number_of(run.before)];
    if (std::ranges::count(known, run.after) == 0) known.push_back(run.after);
  }
}

std::vector<Part> DeadMessages::successors_of(Part local, Crashes crashes) {
  std::vector<Part> next = successors_[number_of(local)];
  if (crashes == Crashes::followed && parts_[local].up) next.push_back(parts_[local].crashed);
  return next;
}

}  // namespace ringcheck::reduced

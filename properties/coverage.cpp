#include "properties/coverage.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "model/semantics/budgets.hpp"

namespace ringcheck {

Coverage& Coverage::operator+=(const Coverage& other) {
  situations |= other.situations;
  for (std::size_t kind = 0; kind < step_kinds; ++kind) steps[kind] += other.steps[kind];
  reordered += other.reordered;
  cut += other.cut;
  return *this;
}

void Coverage::add_events(const detail::History& history,
                          std::span<const detail::EventPtr> events) {
  for (const detail::EventPtr& event : events) {
    for (std::size_t at = 0; at < history.monitors.size(); ++at) {
      if (history.monitors[at]->takes(*event)) add(event_for(at));
    }
  }
}

std::uint64_t Coverage::step_count() const {
  return std::reduce(steps.begin(), steps.end()) - steps[index_of(StepKind::wait)];
}

std::optional<std::string> Coverage::why_needless(const std::vector<Situation>& needs,
                                                  const System& system) const {
  const auto lacks = [&](Situation situation) {
    return std::ranges::count(needs, situation) > 0 && !has(situation);
  };
  if (system.persistent && lacks(Situation::empty_links))
    return "a persistent link can always deliver again, so see starvation-freedom";
  if (!has(Situation::entry)) return std::nullopt;
  if (lacks(Situation::wait)) return "nobody has to wait";
  if (lacks(Situation::fence)) return "entries carry no fence";
  return std::nullopt;
}

std::optional<std::string> Coverage::why_vacuous(const std::vector<Situation>& needed,
                                                 const System& system) const {
  constexpr std::array never{
      "nobody entered",
      "nobody waited",
      "there never was a token",
      "no waiting request was registered",
      "nothing was granted",
      "no entry had a fence",
      "nobody made a request",
      "a persistent link can always deliver again, so see starvation-freedom",
      "its monitor got no event"};
  for (const Situation situation : needed) {
    if (situation == Situation::empty_links ? system.persistent : !has(situation))
      return never.at(static_cast<std::size_t>(std::min(situation, Situation::event)));
  }
  for (const Budget& budget : budgets) {
    if (budget.get(system) > 0 && steps.at(index_of(budget.kind)) == 0) {
      return std::string{budget.never};
    }
  }
  if (system.reorder && reordered == 0) return "no link had two messages to reorder";
  return std::nullopt;
}

}  // namespace ringcheck

#include "checker/check/check.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>

#include "model/semantics/budgets.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

/// Results that say more come first.
auto precedence(const PropertyResult& result, bool search_was_complete) {
  constexpr std::array order{Verdict::violated,       Verdict::proved,
                             Verdict::holds,          Verdict::holds_within_bound,
                             Verdict::holds_to_depth, Verdict::holds_on_samples,
                             Verdict::unknown,        Verdict::not_exercised};
  auto position = 2 * (std::ranges::find(order, result.verdict) - order.begin());
  // If no run at all exercises a property, a proof of it is vacuous.
  const bool vacuous = result.verdict == Verdict::not_exercised &&
                       result.engine == EngineId::explorer && search_was_complete;
  if (vacuous || (result.trace && result.verdict == Verdict::unknown)) position = 1;
  return std::tuple{position, result.inferred, result.trace ? result.trace->steps.size() : 0};
}

}  // namespace

std::string Check::system_text() const {
  std::string text = text_of(system, has_lock);
  for (const std::string& option : options) text += ", " + option;
  return sampling ? fmt::format("{}, seed {}", text, sampling->seed) : text;
}

std::vector<std::pair<std::string_view, std::uint64_t>> Check::faults_fired() const {
  if (!exploration && !sampling) return {};
  const Coverage& work = exploration ? exploration->coverage : sampling->coverage;
  std::vector<std::pair<std::string_view, std::uint64_t>> fired;
  for (const Budget& budget : budgets) {
    if (budget.get(system) > 0)
      fired.emplace_back(budget.name, work.steps.at(index_of(budget.kind)));
  }
  if (system.reorder) fired.emplace_back("reorder", work.reordered);
  return fired;
}

std::vector<PropertyResult> Check::summary() const {
  const bool complete = exploration && exploration->complete();
  std::vector<PropertyResult> best;
  for (const PropertyResult& result : properties) {
    const auto rival = std::ranges::find(best, result.name, &PropertyResult::name);
    if (rival == best.end()) {
      best.push_back(result);
    } else if (precedence(result, complete) < precedence(*rival, complete)) {
      *rival = result;
    }
  }
  return best;
}

std::optional<Ending> Check::cut_short_by() const {
  const Ending ending = exploration ? exploration->ending
                        : sampling  ? sampling->ending
                                    : Ending::exhausted;
  return ending >= Ending::memory ? ending : stopped_by;
}

Status Check::status(const std::vector<std::string>& named) const {
  if (std::ranges::count(properties, Verdict::violated, &PropertyResult::verdict) > 0)
    return Status::violated;
  // What the explorer could not reach does not matter once an engine without a depth has.
  const bool unknown = std::ranges::any_of(properties, [&](const PropertyResult& result) {
    const auto settles = [&](const PropertyResult& other) {
      return other.name == result.name && other.engine >= EngineId::abstraction &&
             is_pass(other.verdict);
    };
    return result.verdict == Verdict::unknown &&
           (result.engine != EngineId::explorer || std::ranges::none_of(properties, settles));
  });
  const bool idle = std::ranges::any_of(summary(), [&](const PropertyResult& result) {
    return result.verdict == Verdict::not_exercised && std::ranges::count(named, result.name) > 0;
  });
  const bool skipped = std::ranges::any_of(not_checked, [&](const NotChecked& left) {
    return left.applies && std::ranges::count(named, left.name) > 0;
  });
  return idle || skipped || inconclusive || cut_short_by() || unknown ? Status::inconclusive
                                                                      : Status::passed;
}

std::optional<std::string> why_unchecked_hooks(const ProtocolDescriptor& protocol) {
  std::vector<std::string> names;
  for (const auto& [name, essential] : protocol.private_hooks) {
    if (essential) names.push_back(name);
  }
  if (names.empty()) return std::nullopt;
  return fmt::format(
      "the protocol has {}, but not as public members, so they were never used. Make them public, "
      "or rename them if they are not meant as hooks",
      listed(names));
}

}  // namespace ringcheck

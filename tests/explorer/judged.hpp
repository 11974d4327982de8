#pragma once

#include "checker/check/judge.hpp"
#include "properties/runs/catalogue.hpp"

// Runs one engine for a test, and gives each piece of its evidence the verdict that it has alone.

namespace ringcheck {

struct Judged : EngineResult {
  std::vector<PropertyResult> properties{};
  /// Those that it gave up on or doubts, but for the contract.
  std::vector<Omission> unproved{};
};

inline Judged judged(const Engine& engine, const ProtocolDescriptor& protocol, Task task) {
  Judged result{engine(protocol, task)};
  // A property that is named is never left out as needless.
  if (task.properties.empty()) task.properties = property_names(protocol);
  task.properties.emplace_back(property::handler_contract);
  const auto is_open = [](const Evidence& it) {
    return it.finding == Finding::no_answer || it.finding == Finding::doubt;
  };
  EngineResult answers{.evidence = result.evidence};
  std::erase_if(answers.evidence, is_open);
  for (const Evidence& it : result.evidence) {
    if (is_open(it) && it.name != property::handler_contract)
      result.unproved.push_back({it.name, it.note});
  }
  const Check check = judge(protocol, {task}, {&answers, 1}).check;
  for (const PropertyResult& verdict : check.properties) {
    const auto own = std::ranges::find(check.other_results, verdict.name, &PropertyResult::name);
    const bool open =
        own != check.other_results.end() && verdict.verdict == Verdict::unknown && !verdict.trace;
    const Evidence* const evidence = answers.about(verdict.name);
    if (verdict.trace || (evidence != nullptr && evidence->finding != Finding::unsupported))
      result.properties.push_back(open ? *own : verdict);
  }
  return result;
}

}  // namespace ringcheck

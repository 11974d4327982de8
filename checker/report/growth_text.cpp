#include "checker/report/growth_text.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "model/support/text.hpp"

namespace ringcheck {
namespace {

using Part = Growth::Part;

/// Of each kind of part. In a symmetric protocol all links grow alike.
constexpr std::size_t most_with_evidence = 3;

const std::vector<Growth>* growth_of(const Check& check) {
  return check.exploration && check.exploration->growth ? &*check.exploration->growth : nullptr;
}

std::string subject_of(const Growth& growth) {
  return fmt::format("the {} {}", name_of(growth.part), growth.name);
}

std::string evidence_for(const Growth& growth) {
  const auto& [first, second, third] = growth.samples;
  const char* const what = growth.part == Part::link                   ? "the messages on it reach"
                           : growth.measure == Growth::Measure::length ? "its length reaches"
                                                                       : "it reaches";
  return fmt::format("{} {} by {} {}, {} by {} and {} by {}{}", what, with_commas(first.size),
                     growth.in_random_run ? "step" : "depth", with_commas(first.steps),
                     with_commas(second.size), with_commas(second.steps), with_commas(third.size),
                     with_commas(third.steps), growth.in_random_run ? " of a random run" : "");
}

std::vector<std::string> remedies_for(const std::vector<Growth>& growing, const Check& check) {
  const auto any = [&](const auto& test) { return std::ranges::any_of(growing, test); };
  const bool fields = any([](const Growth& it) { return it.part == Part::field; });
  const bool messages = any([](const Growth& it) { return it.part == Part::message; });
  const bool links = any([](const Growth& it) { return it.part == Part::link; });
  const bool numbers = any([](const Growth& it) { return it.measure == Growth::Measure::number; });
  const bool plain_numbers = any([](const Growth& it) {
    return it.part == Part::field && it.measure == Growth::Measure::number && !it.counter;
  });
  std::vector<std::string> remedies;
  const auto offer = [&](bool helps, const char* remedy) {
    if (helps) remedies.emplace_back(remedy);
  };
  offer(check.has_lock && !check.system.requests, "limit the requests, as with --requests 2");
  // Fences and clocks rise with each request, so a high limit looks like none.
  offer(numbers && check.system.requests > 2U, "lower --requests");
  offer(fields, "limit the fields with `bool within_bound() const` on the node");
  offer(plain_numbers && check.has_lock,
        "make a logical clock a ringcheck::Timestamp, which can be proved with no limit");
  offer(links && !check.system.persistent,
        "use --links persistent, which keeps one copy of each message");
  offer(links || (messages && !fields),
        "limit what is in_flight() with within_bound(test) on the model");
  return remedies;
}

}  // namespace

std::vector<GrowthRemark> growth_remarks(const Check& check) {
  const std::vector<Growth>* const growing = growth_of(check);
  const auto open = [](const PropertyResult& it) {
    return it.verdict == Verdict::holds_to_depth || it.verdict == Verdict::unknown;
  };
  if (growing == nullptr || (!check.stopped_by && std::ranges::none_of(check.properties, open)))
    return {};
  if (growing->empty()) {
    return {
        {"About", "the size",
         "no link, and no field in RINGCHECK_FIELDS, was seen to keep growing, so the space may "
         "be finite and only large; try fewer nodes or faults, --engine reduced for an "
         "invariant, or, for a lock, a pairwise_invariant or a count of nodes, --engine symbolic"}};
  }
  std::vector<GrowthRemark> remarks;
  for (const Part part : {Part::field, Part::message, Part::link}) {
    std::size_t count = 0;
    for (const Growth& growth : *growing) {
      if (growth.part == part && ++count <= most_with_evidence)
        remarks.push_back({"Still growing:", subject_of(growth), evidence_for(growth)});
    }
    if (count <= most_with_evidence) continue;
    remarks.push_back({"Still growing:",
                       count_of(count - most_with_evidence, fmt::format("more {}", name_of(part))),
                       "--json lists all"});
  }
  remarks.push_back({"To end", "the growth", listed(remedies_for(*growing, check), "; or ")});
  return remarks;
}

std::string way_forward(const Check& check, std::string_view limit) {
  const std::vector<Growth>* const growing = growth_of(check);
  if (growing == nullptr || growing->empty())
    return fmt::format("raise {}, or check fewer nodes or faults", limit);
  return fmt::format("bound {}, or if it has a bound, raise {}",
                     printable(subject_of(growing->front())), limit);
}

}  // namespace ringcheck

// Keeps the verdicts and costs in the pages under docs/ true.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <algorithm>
#include <fstream>
#include <sstream>

#include "model/semantics/budgets.hpp"
#include "properties/mutex/built_in.hpp"
#include "tests/mutants/mutants.hpp"
#include "tests/protocols/shipped.hpp"

namespace ringcheck::shipped {
namespace {

using Cells = std::vector<std::string>;

/// The table rows of a page whose first cell begins with `start`, without their backticks.
std::vector<Cells> rows_of(const std::string& page, const std::string& start) {
  std::vector<Cells> rows;
  std::ifstream file{RINGCHECK_SOURCE_DIR "/docs/" + page + ".md"};
  for (std::string line; std::getline(file, line);) {
    std::erase(line, '`');
    if (!line.starts_with("| " + start)) continue;
    std::istringstream rest{line.substr(1)};
    Cells& cells = rows.emplace_back();
    for (std::string cell; std::getline(rest >> std::ws, cell, '|');) {
      cells.push_back(cell.substr(0, cell.find_last_not_of(' ') + 1));
    }
  }
  return rows;
}

System system_with(const std::string& flags) {
  System system{.requests = 1};
  std::istringstream words{flags};
  for (std::string flag; words >> flag;) {
    std::size_t count = 0;
    if (flag == "--reorder") {
      system.reorder = true;
    } else if (flag == "--nodes") {
      words >> system.nodes;
    } else if (const auto* budget = std::ranges::find(budgets, flag.substr(2), &Budget::name);
               budget != budgets.end() && words >> count) {
      budget->set(system, count);
    } else {
      ADD_FAILURE() << "cannot read " << flag << " in " << flags;
    }
  }
  return system;
}

/// What the table has to say of a search.
std::string cell_for(const Explored& search) {
  EXPECT_TRUE(search.complete());
  const Verdict exclusion = result_of(search, property::mutual_exclusion).verdict;
  const Verdict progress = result_of(search, property::deadlock_freedom).verdict;
  Cells words;
  if (exclusion == Verdict::violated) words.emplace_back("two inside");
  if (progress == Verdict::violated) words.emplace_back("stranded");
  if (!words.empty()) return fmt::to_string(fmt::join(words, ", "));
  for (const PropertyResult& result : search.properties) {
    if (result.verdict == Verdict::violated) return result.name;
  }
  return exclusion == Verdict::holds && progress == Verdict::holds ? "holds" : "not exercised";
}

TEST(Docs, TheTableOfProtocolAgainstFaultIsTrue) {
  const Cells protocols = rows_of("protocols", "Flags |").at(0);
  ASSERT_EQ(protocols.size(), 1 + 5U);
  std::string covered;
  for (const Cells& row : rows_of("protocols", "--nodes")) {
    covered += row[0];
    for (std::size_t column = 1; column < protocols.size(); ++column) {
      EXPECT_EQ(row.at(column), cell_for(explored(named(protocols[column]), system_with(row[0]))))
          << protocols[column] << ' ' << row[0];
    }
  }
  for (const Budget& budget : budgets) EXPECT_THAT(covered, ::testing::HasSubstr(budget.name));
  EXPECT_THAT(covered, ::testing::HasSubstr("reorder"));
}

TEST(Docs, AMutantWouldNotPassForHolding) {
  const System system = system_with("--nodes 3 --crashes 1");
  EXPECT_EQ(cell_for(explored(mutants::coordinator_report_forgetter(), system)), "stranded");
  EXPECT_EQ(cell_for(explored(mutants::ring_fence_reuser(), system)), "fence-order");
}

/// Expects the table of costs to give the worst cases that the explorer finds at these sizes.
void expect_costs(const AnyModel& model, const std::vector<std::size_t>& sizes,
                  std::optional<unsigned> requests) {
  std::vector<std::uint64_t> overtaking;
  std::vector<std::uint64_t> messages;
  for (const std::size_t nodes : sizes) {
    const Explored search = explored(model, {.nodes = nodes, .requests = requests});
    overtaking.push_back(result_of(search, property::bounded_overtaking).worst.value());
    if (!model.descriptor().claims(nodes).messages_per_request) continue;
    messages.push_back(result_of(search, property::message_cost).worst.value());
  }
  const std::string start = fmt::format("{} | {} |", model.name(), fmt::join(sizes, ", "));
  const Cells row = rows_of("protocols", start).at(0);
  EXPECT_EQ(row.at(4), fmt::to_string(fmt::join(overtaking, ", ")));
  EXPECT_EQ(row.at(6), fmt::to_string(fmt::join(messages, ", ")));
}

TEST(Docs, EachAlgorithmsCostsAreTheMeasuredOnes) {
  expect_costs(ring(), {2, 4, 6}, std::nullopt);
  expect_costs(ring_on_demand(), {2, 4, 6}, std::nullopt);
  expect_costs(coordinator(), {2, 3, 4}, 2);
}

}  // namespace
}  // namespace ringcheck::shipped

#include "checker/testing/support.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "checker/report/text.hpp"
#include "checker/trace/trace_file.hpp"
#include "model/semantics/budgets.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"

namespace ringcheck {
namespace {

void require_range(std::string_view name, std::uint64_t value, std::uint64_t least,
                   std::uint64_t most) {
  if (value >= least && value <= most) return;
  throw InputError(fmt::format("TestOptions: {} is {}; use {} to {}", name, value, least, most));
}

}  // namespace

System system_to_test(const AnyModel& model, const TestOptions& options) {
  const System system{options.nodes,
                      options.spares,
                      options.requests,
                      {options.crashes, options.restarts, options.false_suspicions, options.drops,
                       options.duplicates},
                      options.reorder,
                      options.persistent_links,
                      options.capacity};
  require_well_formed(model.descriptor());
  require_range("nodes", system.nodes, 1, max_nodes);
  require_range("capacity", system.capacity, 0, max_capacity);
  require_range("requests", system.requests.value_or(1), 1, max_requests);
  for (const Budget& budget : budgets)
    require_range(budget.name, budget.get(system), 0, budget.most);
  if (const auto reason = why_senseless(system)) throw InputError("TestOptions: " + *reason);

  const std::vector<std::string> names = property_names(model.descriptor());
  for (const std::string& name : options.properties) {
    if (std::ranges::count(names, name) == 0) {
      throw InputError(fmt::format("'{}' is not a property of {}; choose from {}", name,
                                   model.name(), listed(names)));
    }
    if (const auto reason =
            property_named(name, model.descriptor()).why_inapplicable(model.descriptor(), system)) {
      throw InputError(fmt::format("{} does not apply to {}: {}", name, model.name(), *reason));
    }
  }
  return system;
}

::testing::AssertionResult failure_of(const Check& result) {
  auto failure = ::testing::AssertionFailure() << '\n'
                                               << verdicts_text({&result, 1}, {}, result.status());
  for (const AnnotatedTrace& annotated : result.annotated_traces) {
    failure << fmt::format(
        "\n{}\nTo replay it, save these lines as a file, and give that to passes_scenario() or to "
        "your checker's replay command:\n\n{}",
        diagram_text(annotated), trace_text(annotated));
  }
  return failure;
}

}  // namespace ringcheck

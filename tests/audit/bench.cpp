// Times the audit of 100,000 and of 1,000,000 events, and fails if it is slow or not linear.

#include <fmt/format.h>
#include <ctime>

#include <ringcheck/coordinator.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "checker/report/audit_report.hpp"
#include "tests/audit/simulated_logs.hpp"

namespace ringcheck::audit {
namespace {

constexpr double most_seconds = 10;
constexpr double most_growth = 15;

double cpu_seconds(const AnyModel& model, std::size_t events) {
  const Scratch folder;
  LoggedRun{folder.path(), model.descriptor(), {.nodes = 5}, 1}.run_to(events);
  const std::clock_t start = std::clock();
  const Audit audit = audit_logs(folder.path(), {model});
  if (audit.events < events || audit.check.status() != Status::passed) {
    throw std::logic_error(audit_text(audit));
  }
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

bool scales(const AnyModel& model) {
  const double small = cpu_seconds(model, 100'000);
  const double large = cpu_seconds(model, 1'000'000);
  fmt::print("{:<16}{:>12.2f}{:>12.2f}{:>8.1f}\n", model.name(), small, large, large / small);
  return small < most_seconds && large < most_growth * small;
}

}  // namespace
}  // namespace ringcheck::audit

int main() {
  using namespace ringcheck;
  fmt::print("CPU seconds to audit the logs of 5 nodes\n{:<16}{:>12}{:>12}{:>8}\n", "events",
             "100,000", "1,000,000", "ratio");
  bool passed = audit::scales(Model<Ring>{"ring"});
  passed &= audit::scales(Model<RingOnDemand>{"ring-on-demand"});
  passed &= audit::scales(Model<Coordinator>{"coordinator"});
  return passed ? 0 : 1;
}

#include <fmt/format.h>
#include <algorithm>
#include <random>

#include "impl/commands/count_file.hpp"
#include "impl/commands/event_printer.hpp"
#include "impl/commands/local_cluster.hpp"
#include "impl/commands/plans.hpp"
#include "model/log/writer.hpp"
#include "model/support/errors.hpp"
#include "model/support/interrupts.hpp"

// `ringcheck run`: takes a local cluster through a scenario, and then verifies the count file.

namespace ringcheck::run {
namespace {

/// The run was interrupted, or has stopped getting anywhere.
struct Unfinished : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The count is let out in equal stages, so that each phase of a scenario finds work left to do.
std::uint64_t stages_of(const ClusterPlan& plan) {
  const std::uint64_t phases = (plan.spares > 0 ? 1U : 0U) +
                               (plan.scenario == RunScenario::coordinator_failure ? 1U : 0U) +
                               (plan.scenario == RunScenario::recovery ? 2U : 0U);
  return phases == 0 ? 1 : phases + 2;
}

/// Injects a scenario's faults, each once the cluster has recovered from the one before.
class ScenarioRunner {
 public:
  ScenarioRunner(const ClusterPlan& plan, const CountEntry& start, EventPrinter& printer)
      : plan_(plan),
        printer_(printer),
        cluster_(plan, start.fence),
        count_(start.count),
        limit_(start.count),
        stages_left_(stages_of(plan)) {}

  void run() {
    start(0, plan_.nodes);
    open_stage();
    await("the count to rise", [&] { return count_ >= limit_; });
    if (plan_.spares > 0) {
      open_stage();
      start(plan_.nodes, plan_.slots());
    }
    if (plan_.scenario == RunScenario::coordinator_failure) kill_leader();
    if (plan_.scenario == RunScenario::recovery) {
      kill_holder();
      pause_holder();
    }
    if (stages_left_ > 0) open_stage();
    await("the count to rise", [&] { return count_ >= limit_; });
    if (lost_)
      throw Unfinished{fmt::format("node {} ended, which was not in the scenario", *lost_)};
  }

 private:
  using SteadyClock = std::chrono::steady_clock;

  void start(std::size_t first, std::size_t end) {
    for (std::size_t node = first; node < end; ++node) {
      cluster_.start(node);
      printer_.print_timed(
          fmt::format("node {} starts as {}", node, cluster_.process_or_thread(node)));
    }
    for (std::size_t node = first; node < end; ++node) await_joining(node);
  }

  void kill_leader() {
    open_stage();
    const std::size_t victim = leader_;
    const auto fault_time = kill(victim, "leader");
    await("an election", [&] { return leader_ != victim; });
    open_stage();
    await_entry(fault_time);
  }

  void kill_holder() {
    const std::size_t victim = catch_holder();
    await_entry(kill(victim, "holder"));
    cluster_.control().breakpoint = ScenarioControl::Breakpoint::off;
    start(victim, victim + 1);
  }

  void pause_holder() {
    const std::size_t victim = catch_holder();
    cluster_.pause(victim, true);
    members_.erase(NodeId{victim});
    printer_.print_timed(fmt::format("FAULT: node {}, the holder, is {}", victim,
                                     simulated() ? "held up and cut off" : "stopped with SIGSTOP"));
    await_entry(SteadyClock::now());
    cluster_.pause(victim, false);
    cluster_.control().breakpoint = ScenarioControl::Breakpoint::off;
    printer_.print_timed(fmt::format("node {} wakes, past its lease", victim));
    await("the file to refuse a stale write", [&] { return refused_; });
    await_joining(victim);
  }

  SteadyClock::time_point kill(std::size_t victim, std::string_view role) {
    cluster_.kill(victim);
    members_.erase(NodeId{victim});
    printer_.print_timed(fmt::format("FAULT: node {}, the {}, is {}", victim, role,
                                     simulated() ? "cut off and ended" : "killed with SIGKILL"));
    return SteadyClock::now();
  }

  std::size_t catch_holder() {
    cluster_.control().breakpoint = ScenarioControl::Breakpoint::armed;
    open_stage();
    await("a holder", [&] { return at_breakpoint_.has_value(); });
    return *std::exchange(at_breakpoint_, std::nullopt);
  }

  void await_entry(SteadyClock::time_point fault_time) {
    await("the others to go on", [&, before = count_] { return count_ > before; });
    const std::chrono::duration<double> gap = SteadyClock::now() - fault_time;
    printer_.print_timed(fmt::format("the count goes on, {:.2f} leases after the fault",
                                     gap / plan_.workload.lock.lease));
  }

  void await_joining(std::size_t node) {
    await(fmt::format("node {} to join", node), [&] { return members_.contains(NodeId{node}); });
  }

  void open_stage() {
    limit_ += (plan_.workload.max_count - limit_) / stages_left_--;
    cluster_.control().limit = limit_;
  }

  void await(std::string_view goal, const std::function<bool()>& reached) {
    const auto stall_limit =
        std::chrono::seconds{20} + 20 * plan_.workload.lock.lease + plan_.workload.max_wait;
    auto progress = SteadyClock::now();
    while (!reached()) {
      // Before the clock, since the time may have gone in a terminal that was on hold.
      const std::optional<MemberEvent> event = cluster_.next_event();
      if (Interrupts::raised() || EventPrinter::reader_has_left()) throw Unfinished{"interrupted"};
      if (event) note(*event);
      if (event && event->kind == MemberEvent::Kind::wrote) progress = SteadyClock::now();
      if (!event && SteadyClock::now() - progress > stall_limit) {
        throw Unfinished{fmt::format("gave up waiting for {}", goal)};
      }
    }
  }

  void note(const MemberEvent& event) {
    using Kind = MemberEvent::Kind;
    if (event.kind == Kind::failed) throw InputError(event.text.data());
    printer_.record(event);
    if (event.kind == Kind::wrote) count_ = std::max(count_, event.count);
    if (event.kind == Kind::joined) members_.insert(NodeId{event.node});
    if (event.kind == Kind::died) lost_ = event.node;
    if (event.kind == Kind::lapsed || event.kind == Kind::died) members_.erase(NodeId{event.node});
    if (event.kind == Kind::elected) leader_ = event.node;
    if (event.kind == Kind::at_breakpoint) at_breakpoint_ = event.node;
    if (event.kind == Kind::refused) refused_ = true;
  }

  [[nodiscard]] bool simulated() const { return plan_.transport == TransportKind::memory; }

  const ClusterPlan& plan_;
  EventPrinter& printer_;
  Interrupts interrupts_{Interrupts::Cleanup::required};
  LocalCluster cluster_;

  std::uint64_t count_;
  std::uint64_t limit_;
  std::uint64_t stages_left_;
  NodeSet members_;
  std::size_t leader_ = 0;
  std::optional<std::size_t> at_breakpoint_;
  std::optional<std::size_t> lost_;
  bool refused_ = false;
};

void check_plan(const ClusterPlan& plan) {
  if (plan.slots() > max_nodes) {
    throw InputError(fmt::format("--nodes and --spares come to {}, and the most is {}; lower one",
                                 plan.slots(), max_nodes));
  }
  if (plan.spares >= plan.nodes) {
    throw InputError(fmt::format(
        "--spares {}: spares vote too, so {} of {} nodes are no majority and could never start; "
        "give fewer spares than --nodes",
        plan.spares, plan.nodes, plan.slots()));
  }
  const bool faults =
      plan.scenario == RunScenario::coordinator_failure || plan.scenario == RunScenario::recovery;
  if (faults && plan.slots() < 3) {
    throw InputError(
        "this --scenario loses a member, and the rest must be a majority; give --nodes 3 or more");
  }
  if ((faults || plan.spares > 0) && !plan.workload.protocol->descriptor().recovers) {
    throw InputError(
        fmt::format("{} has no recovery, so no member can fail or join late; run it with no "
                    "--spares, and --scenario mutual-exclusion or fairness",
                    plan.workload.protocol->name()));
  }
}

/// The audit needs a log of every node, even one that never starts, and all from one run.
void start_logs(const ClusterPlan& plan) {
  const std::filesystem::path& folder = plan.workload.lock.log_dir;
  for (const NodeId node : NodeSet::first(max_nodes)) {
    if (std::error_code unknown; std::filesystem::exists(log::file_of(folder, node), unknown)) {
      throw InputError(fmt::format("{}: it holds the logs of an earlier run; name a new --log-dir",
                                   folder.string()));
    }
  }
  for (const NodeId node : NodeSet::first(plan.slots())) {
    const log::Writer begun{folder, plan.workload.protocol->descriptor(), node, plan.slots()};
  }
}

}  // namespace

RunStatus run_cluster(ClusterPlan plan) {
  check_plan(plan);
  Workload& workload = plan.workload;
  workload.check_fences = plan.scenario == RunScenario::recovery;
  workload.wait_inside = plan.scenario == RunScenario::fairness;
  std::random_device random;
  plan.redis.prefix = fmt::format("ringcheck-run-{:08x}{:08x}", random(), random());

  const CountFile file{workload.file};
  const CountEntry start = file.starting_point();
  const std::uintmax_t old_bytes = std::filesystem::file_size(workload.file);
  const std::uint64_t left = workload.max_count - std::min(start.count, workload.max_count);
  if (left == 0 && stages_of(plan) == 1) {
    EventPrinter::print(fmt::format("{} is at {} already. To count on, raise --max-count.",
                                    workload.file.string(), start.count));
    return RunStatus::counted;
  }
  if (left < stages_of(plan)) {
    throw InputError(fmt::format(
        "{} is at {}, and this run needs {} more entries; raise --max-count or name a new --file",
        workload.file.string(), start.count, stages_of(plan)));
  }
  if (!workload.lock.log_dir.empty()) start_logs(plan);

  EventPrinter printer{plan.slots()};
  std::string unfinished;
  try {
    ScenarioRunner{plan, start, printer}.run();
  } catch (const Unfinished& reason) {
    unfinished = reason.what();
  }

  const CountFile::Verification verification = file.verify(old_bytes, start, plan.slots());
  printer.summarize(verification.entries);
  if (!verification.fault.empty()) {
    EventPrinter::print(fmt::format("FAILED: {}.", verification.fault));
    return RunStatus::miscounted;
  }
  const std::uint64_t reached = file.last().count;
  if (!unfinished.empty() || reached != workload.max_count) {
    EventPrinter::print(fmt::format("Stopped at {} of {}: {}.", reached, workload.max_count,
                                    unfinished.empty() ? "the file has been changed" : unfinished));
    return RunStatus::unfinished;
  }
  EventPrinter::print(
      fmt::format("{} counts from {} to {} with no gap or repeat, and its fences rise.",
                  workload.file.string(), start.count + 1, reached));
  return RunStatus::counted;
}

}  // namespace ringcheck::run

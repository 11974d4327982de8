#include <fmt/format.h>
#include <algorithm>
#include <mutex>
#include <thread>

#include "impl/commands/count_file.hpp"
#include "impl/commands/event_printer.hpp"
#include "impl/commands/plans.hpp"
#include "impl/commands/transport_decorator.hpp"
#include "model/support/errors.hpp"
#include "model/support/interrupts.hpp"

// `ringcheck node`: one member that counts, and then votes until the others have finished too.

namespace ringcheck::run {
namespace {

/// Who may still need this member's vote. One that left early could take the majority with it.
class TerminationDetector {
 public:
  TerminationDetector(std::size_t self, std::size_t nodes, std::chrono::milliseconds lease)
      : self_(self), silence_(3 * lease), peers_(nodes) {}

  void record(NodeId from, bool finished) {
    const std::lock_guard held{mutex_};
    Seen& peer = peers_[from.index()];
    peer.heard = std::chrono::steady_clock::now();
    // One that restarts may have more to do. It then sends two frames with nothing in between.
    peer.finished = finished || peer.just_said_so;
    peer.just_said_so = finished;
  }

  [[nodiscard]] bool finished() const {
    const std::lock_guard held{mutex_};
    return peers_[self_].finished;
  }

  /// Whether this member has finished, and each other one has too or has fallen silent.
  [[nodiscard]] bool over() const {
    if (!finished()) return false;
    const std::lock_guard held{mutex_};
    const auto long_ago = std::chrono::steady_clock::now() - silence_;
    return std::ranges::all_of(peers_,
                               [&](const Seen& it) { return it.finished || it.heard < long_ago; });
  }

 private:
  struct Seen {
    std::chrono::steady_clock::time_point heard = std::chrono::steady_clock::now();
    bool finished = false;
    bool just_said_so = false;
  };

  std::size_t self_;
  std::chrono::milliseconds silence_;
  mutable std::mutex mutex_;
  std::vector<Seen> peers_;
};

/// Once its member has finished, it says so after each frame.
class TerminationTransport final : public TransportDecorator {
 public:
  TerminationTransport(std::unique_ptr<Transport> inner, TerminationDetector& termination)
      : TransportDecorator(std::move(inner)), termination_(termination) {}

  void send(NodeId to, std::string_view frame) override {
    TransportDecorator::send(to, frame);
    if (termination_.finished()) TransportDecorator::send(to, finished);
  }

 private:
  static constexpr std::string_view finished = "finished";

  bool receive(NodeId from, std::string_view frame) override {
    const bool good = frame == finished || TransportDecorator::receive(from, frame);
    if (good) termination_.record(from, frame == finished);
    return good;
  }

  TerminationDetector& termination_;
};

/// The count, read without the lock. A line that is still being written reads as 0.
std::uint64_t count_without_lock(const CountFile& file) {
  try {
    return file.last().count;
  } catch (const InputError&) {
    return 0;
  }
}

}  // namespace

RunStatus run_node(const NodePlan& plan) {
  const Workload& workload = plan.workload;
  const std::size_t self = plan.tcp.id;
  const std::size_t nodes = plan.tcp.peers.size();
  const Interrupts interrupts{Interrupts::Cleanup::required};
  std::unique_ptr<Transport> transport = tcp_transport(plan.tcp);
  const CountFile file{workload.file};
  if (count_without_lock(file) == 0)
    std::ignore = file.last();  // A lasting fault is better told at once.

  std::mutex mutex;
  EventPrinter printer{nodes};
  std::vector<std::uint64_t> entries(nodes);
  std::optional<std::string> failure;
  const EventSink report = [&](const MemberEvent& it) {
    const std::lock_guard held{mutex};
    if (it.kind == MemberEvent::Kind::wrote) ++entries[self];
    if (it.kind != MemberEvent::Kind::failed) return printer.record(it);
    failure = it.text.data();
  };
  const auto failed = [&] {
    const std::lock_guard held{mutex};
    return failure.has_value();
  };

  TerminationDetector termination{self, nodes, workload.lock.lease};
  ScenarioControl control{.limit = workload.max_count};
  {
    const std::jthread member{[&](const std::stop_token& stop) {
      const auto connect = [&] {
        return std::make_unique<TerminationTransport>(std::move(transport), termination);
      };
      run_member(workload, self, connect, control, report, stop);
    }};
    while (!termination.over() && !failed() && !Interrupts::raised(std::chrono::milliseconds{50})) {
      if (termination.finished() || count_without_lock(file) < workload.max_count) continue;
      termination.record(NodeId{self}, true);
      report(MemberEvent::with_text(MemberEvent::Kind::remark, self,
                                    "has finished, and votes until all have"));
    }
  }

  const std::uint64_t reached = count_without_lock(file);
  // Without recovery, the first member to leave stops the rest. By then the work is done.
  const bool expected = termination.finished() && !workload.protocol->descriptor().recovers;
  if (failure && !expected) throw InputError(*failure);
  printer.summarize(entries);
  if (reached < workload.max_count) {
    EventPrinter::print(
        fmt::format("Stopped at {} of {}: interrupted.", reached, workload.max_count));
    return RunStatus::unfinished;
  }
  EventPrinter::print(fmt::format("{} is at {}.", workload.file.string(), reached));
  return RunStatus::counted;
}

}  // namespace ringcheck::run

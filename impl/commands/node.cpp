#include <fmt/format.h>
#include <algorithm>
#include <mutex>
#include <thread>

#include "impl/commands/count_file.hpp"
#include "impl/commands/filter.hpp"
#include "impl/commands/narrator.hpp"
#include "impl/commands/plans.hpp"
#include "impl/commands/system.hpp"
#include "model/support/errors.hpp"

namespace ringcheck::run {
namespace {

/// Who may still need this member's vote. One that left early could take the majority with it.
class Attendance {
 public:
  Attendance(std::size_t self, std::size_t nodes, std::chrono::milliseconds lease)
      : self_(self), silence_(3 * lease), peers_(nodes) {}

  void hear(NodeId from, bool finished) {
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
class Attending final : public Filter {
 public:
  Attending(std::unique_ptr<Transport> inner, Attendance& attendance)
      : Filter(std::move(inner)), attendance_(attendance) {}

  void send(NodeId to, std::string_view frame) override {
    Filter::send(to, frame);
    if (attendance_.finished()) Filter::send(to, finished);
  }

 private:
  static constexpr std::string_view finished = "finished";

  bool receive(NodeId from, std::string_view frame) override {
    const bool good = frame == finished || Filter::receive(from, frame);
    if (good) attendance_.hear(from, frame == finished);
    return good;
  }

  Attendance& attendance_;
};

/// The count, read without the lock. A line that is still being written reads as 0.
std::uint64_t glimpse(const CountFile& file) {
  try {
    return file.last().count;
  } catch (const InputError&) {
    return 0;
  }
}

}  // namespace

Status run_node(const NodePlan& plan) {
  const Workload& workload = plan.workload;
  const std::size_t self = plan.tcp.id;
  const std::size_t nodes = plan.tcp.peers.size();
  const BlockedSignals interrupts;
  std::unique_ptr<Transport> transport = tcp_transport(plan.tcp);
  const CountFile file{workload.file};
  if (glimpse(file) == 0) std::ignore = file.last();  // A lasting fault is better told at once.

  std::mutex mutex;
  Narrator narrator{nodes};
  std::vector<std::uint64_t> entries(nodes);
  std::optional<std::string> failure;
  const Reporter report = [&](const Report& it) {
    const std::lock_guard held{mutex};
    if (it.kind == Report::Kind::wrote) ++entries[self];
    if (it.kind != Report::Kind::failed) return narrator.hear(it);
    failure = it.text.data();
  };
  const auto failed = [&] {
    const std::lock_guard held{mutex};
    return failure.has_value();
  };

  Attendance attendance{self, nodes, workload.lease};
  Steering steering{.limit = workload.max_count};
  {
    const std::jthread member{[&](const std::stop_token& stop) {
      const auto connect = [&] {
        return std::make_unique<Attending>(std::move(transport), attendance);
      };
      work(workload, self, plan.state_dir, connect, steering, report, stop);
    }};
    while (!attendance.over() && !failed() && !interrupts.arrive(std::chrono::milliseconds{50})) {
      if (attendance.finished() || glimpse(file) < workload.max_count) continue;
      attendance.hear(NodeId{self}, true);
      report(Report::saying(Report::Kind::remark, self, "has finished, and votes until all have"));
    }
  }

  const std::uint64_t reached = glimpse(file);
  // Without recovery, the first member to leave stops the rest. By then the work is done.
  const bool expected = attendance.finished() && !workload.protocol->descriptor().recovers;
  if (failure && !expected) throw InputError(*failure);
  narrator.summarize(entries);
  if (reached < workload.max_count) {
    Narrator::print(fmt::format("Stopped at {} of {}: interrupted.", reached, workload.max_count));
    return Status::unfinished;
  }
  Narrator::print(fmt::format("{} is at {}.", workload.file.string(), reached));
  return Status::counted;
}

}  // namespace ringcheck::run

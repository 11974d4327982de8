#include "impl/commands/worker.hpp"

#include <fmt/format.h>
#include <condition_variable>
#include <mutex>
#include <random>

#include "impl/commands/count_file.hpp"
#include "model/support/errors.hpp"

namespace ringcheck::run {
namespace {

Report::Kind report_kind(LockEvent::Kind kind) {
  switch (kind) {
    case LockEvent::Kind::joined:
      return Report::Kind::joined;
    case LockEvent::Kind::elected:
      return Report::Kind::elected;
    case LockEvent::Kind::lapsed:
      return Report::Kind::lapsed;
    default:
      return Report::Kind::remark;
  }
}

class Worker {
 public:
  Worker(const Workload& workload, std::size_t node, Steering& steering, const Reporter& report,
         std::stop_token stop)
      : workload_(workload),
        node_(node),
        steering_(steering),
        report_(report),
        stop_(std::move(stop)),
        file_(workload.file) {}

  void count(Lock& lock) {
    while (!stop_.stop_requested()) {
      if (seen_ >= steering_.limit) {
        rest(glance);
        continue;
      }
      if (!workload_.wait_inside) rest_at_random();
      report_({.kind = Report::Kind::requests, .node = node_});
      const auto asked = std::chrono::steady_clock::now();
      const std::optional<Guard> guard = lock.acquire(stop_);
      if (!guard) return;
      report_({.kind = Report::Kind::granted,
               .node = node_,
               .fence = guard->fence(),
               .waited = std::chrono::steady_clock::now() - asked});
      add_one(*guard);
    }
  }

 private:
  /// How often a member that is held back looks at the steering.
  static constexpr std::chrono::milliseconds glance{10};

  void add_one(const Guard& guard) {
    const Entry last = file_.last();
    seen_ = last.count;
    if (seen_ >= steering_.limit) return remark("finds nothing to write");
    if (workload_.wait_inside) rest_at_random();
    if (!guard.valid()) return remark("has lost the lock, and asks again");
    // The guard was valid after the read, so no later holder of this lock wrote that line.
    if (workload_.may_be_foreign && last.fence >= guard.fence()) {
      throw InputError(fmt::format(
          "{}: its last fence is {} and this cluster is at {}, so another cluster wrote it or the "
          "state folders were lost; name a new --file, or the --state-dir that goes with this one",
          workload_.file.string(), last.fence, guard.fence()));
    }
    if (auto armed = Steering::Trap::armed;
        steering_.trap.compare_exchange_strong(armed, Steering::Trap::shut)) {
      report_({.kind = Report::Kind::trapped, .node = node_});
      while (steering_.trap == Steering::Trap::shut && !stop_.stop_requested()) rest(glance);
      if (stop_.stop_requested()) return;
    }

    const Entry entry{seen_ + 1, node_, guard.fence()};
    bool written = true;
    if (workload_.check_fences) {
      written = file_.append_if_newer(entry);
    } else {
      file_.append(entry);
    }
    if (written) seen_ = entry.count;
    report_({.kind = written ? Report::Kind::wrote : Report::Kind::refused,
             .node = node_,
             .count = entry.count,
             .fence = entry.fence});
  }

  void remark(std::string_view text) { report_(Report::saying(Report::Kind::remark, node_, text)); }

  void rest_at_random() {
    rest(std::chrono::microseconds{
        std::uniform_int_distribution<std::int64_t>{0, workload_.max_wait.count()}(random_)});
  }

  void rest(std::chrono::microseconds time) {
    if (time.count() == 0) return;
    std::unique_lock held{resting_};
    stopped_.wait_for(held, stop_, time, [] { return false; });
  }

  const Workload& workload_;
  std::size_t node_;
  Steering& steering_;
  const Reporter& report_;
  std::stop_token stop_;
  CountFile file_;
  std::uint64_t seen_ = 0;
  std::minstd_rand random_{std::random_device{}()};
  std::mutex resting_;
  std::condition_variable_any stopped_;
};

}  // namespace

Report Report::saying(Kind kind, std::size_t node, std::string_view text) {
  Report report{.kind = kind, .node = node};
  text.copy(report.text.data(), report.text.size() - 1);
  return report;
}

void work(const Workload& workload, std::size_t node, const std::filesystem::path& state_dir,
          const std::function<std::unique_ptr<Transport>()>& connect, Steering& steering,
          const Reporter& report, const std::stop_token& stop) {
  const auto narrate = [&](const LockEvent& event) {
    report(Report::saying(report_kind(event.kind), node, event.text));
  };
  try {
    Lock lock{*workload.protocol,
              connect(),
              {.state_dir = state_dir,
               .lease = workload.lease,
               .log_dir = workload.log_dir,
               .on_event = narrate}};
    Worker{workload, node, steering, report, stop}.count(lock);
  } catch (const std::exception& error) {
    report(Report::saying(Report::Kind::failed, node, error.what()));
  }
}

}  // namespace ringcheck::run

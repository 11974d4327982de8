#include "impl/commands/workload.hpp"

#include <fmt/format.h>
#include <condition_variable>
#include <mutex>
#include <random>

#include "impl/commands/count_file.hpp"
#include "model/support/errors.hpp"

namespace ringcheck::run {
namespace {

MemberEvent::Kind event_kind(LockEvent::Kind kind) {
  switch (kind) {
    case LockEvent::Kind::joined:
      return MemberEvent::Kind::joined;
    case LockEvent::Kind::elected:
      return MemberEvent::Kind::elected;
    case LockEvent::Kind::lapsed:
      return MemberEvent::Kind::lapsed;
    default:
      return MemberEvent::Kind::remark;
  }
}

class CountingLoop {
 public:
  CountingLoop(const Workload& workload, std::size_t node, ScenarioControl& control,
               const EventSink& report, std::stop_token stop)
      : workload_(workload),
        node_(node),
        control_(control),
        report_(report),
        stop_(std::move(stop)),
        file_(workload.file) {}

  void count(Lock& lock) {
    while (!stop_.stop_requested()) {
      if (seen_ >= control_.limit) {
        sleep(poll_period);
        continue;
      }
      if (!workload_.wait_inside) sleep_at_random();
      report_({.kind = MemberEvent::Kind::requests, .node = node_});
      const auto asked = std::chrono::steady_clock::now();
      const std::optional<Guard> guard = lock.acquire(stop_);
      if (!guard) return;
      report_({.kind = MemberEvent::Kind::granted,
               .node = node_,
               .fence = guard->fence(),
               .waited = std::chrono::steady_clock::now() - asked});
      add_one(*guard);
    }
  }

 private:
  /// How often a member that is held back looks at the `ScenarioControl`.
  static constexpr std::chrono::milliseconds poll_period{10};

  void add_one(const Guard& guard) {
    const CountEntry last = file_.last();
    seen_ = last.count;
    if (seen_ >= control_.limit) return remark("finds nothing to write");
    if (workload_.wait_inside) sleep_at_random();
    if (!guard.valid()) return remark("has lost the lock, and asks again");
    // The guard was valid after the read, so no later holder of this lock wrote that line.
    if (workload_.may_be_foreign && last.fence >= guard.fence()) {
      throw InputError(fmt::format(
          "{}: its last fence is {} and this cluster is at {}, so another cluster wrote it or the "
          "state folders were lost; name a new --file, or the --state-dir that goes with this one",
          workload_.file.string(), last.fence, guard.fence()));
    }
    if (auto armed = ScenarioControl::Breakpoint::armed;
        control_.breakpoint.compare_exchange_strong(armed, ScenarioControl::Breakpoint::hit)) {
      report_({.kind = MemberEvent::Kind::at_breakpoint, .node = node_});
      while (control_.breakpoint == ScenarioControl::Breakpoint::hit && !stop_.stop_requested())
        sleep(poll_period);
      if (stop_.stop_requested()) return;
    }

    const CountEntry entry{seen_ + 1, node_, guard.fence()};
    bool written = true;
    if (workload_.check_fences) {
      written = file_.append_if_newer(entry);
    } else {
      file_.append(entry);
    }
    if (written) seen_ = entry.count;
    report_({.kind = written ? MemberEvent::Kind::wrote : MemberEvent::Kind::refused,
             .node = node_,
             .count = entry.count,
             .fence = entry.fence});
  }

  void remark(std::string_view text) {
    report_(MemberEvent::with_text(MemberEvent::Kind::remark, node_, text));
  }

  void sleep_at_random() {
    sleep(std::chrono::microseconds{
        std::uniform_int_distribution<std::int64_t>{0, workload_.max_wait.count()}(random_)});
  }

  void sleep(std::chrono::microseconds time) {
    if (time.count() == 0) return;
    std::unique_lock held{sleep_mutex_};
    stopped_.wait_for(held, stop_, time, [] { return false; });
  }

  const Workload& workload_;
  std::size_t node_;
  ScenarioControl& control_;
  const EventSink& report_;
  std::stop_token stop_;
  CountFile file_;
  std::uint64_t seen_ = 0;
  std::minstd_rand random_{std::random_device{}()};
  std::mutex sleep_mutex_;
  std::condition_variable_any stopped_;
};

}  // namespace

MemberEvent MemberEvent::with_text(Kind kind, std::size_t node, std::string_view text) {
  MemberEvent report{.kind = kind, .node = node};
  text.copy(report.text.data(), report.text.size() - 1);
  return report;
}

void run_member(const Workload& workload, std::size_t node,
                const std::function<std::unique_ptr<Transport>()>& connect,
                ScenarioControl& control, const EventSink& report, const std::stop_token& stop) {
  LockOptions options = workload.lock;
  options.on_event = [&](const LockEvent& event) {
    report(MemberEvent::with_text(event_kind(event.kind), node, event.text));
  };
  try {
    Lock lock{*workload.protocol, connect(), std::move(options)};
    CountingLoop{workload, node, control, report, stop}.count(lock);
  } catch (const std::exception& error) {
    report(MemberEvent::with_text(MemberEvent::Kind::failed, node, error.what()));
  }
}

}  // namespace ringcheck::run

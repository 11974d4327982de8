#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>

#include <ringcheck/lock.hpp>

// What each member of `run` and `node` does: take the lock, add one to the count, and report it.

namespace ringcheck::run {

/// What `run` and `node` both ask of a member.
struct Workload {
  const AnyModel* protocol = nullptr;
  std::filesystem::path file;
  std::uint64_t max_count = 100;
  std::chrono::microseconds max_wait{5000};
  /// All but `on_event`.
  LockOptions lock;
  /// The file refuses a fence that is not above its last.
  bool check_fences = true;
  /// Another cluster may have written the file, so a larger fence in it is an error.
  bool may_be_foreign = false;
  /// The random wait is spent inside the lock, so that everyone else is always queueing.
  bool wait_inside = false;
};

/// What a member says of itself. It is small and flat, so that a pipe takes it in one piece.
struct MemberEvent {
  enum class Kind : std::uint8_t {
    requests,
    granted,
    wrote,
    at_breakpoint,
    refused,
    joined,
    elected,
    lapsed,
    remark,
    died,    ///< Its process has ended, and no scenario asked for that.
    failed,  ///< It has stopped, and `text` is the error.
  };
  Kind kind{};
  std::size_t node = 0;
  std::uint64_t count = 0;
  std::uint64_t fence = 0;
  std::chrono::nanoseconds waited{};
  std::array<char, 1024> text{};

  [[nodiscard]] static MemberEvent with_text(Kind kind, std::size_t node, std::string_view text);
};
using EventSink = std::function<void(const MemberEvent&)>;

/// How a scenario controls the members, through memory that they share.
struct ScenarioControl {
  enum class Breakpoint : std::uint8_t { off, armed, hit };
  /// Nobody counts past this yet, so that a scenario's faults fall inside the run.
  std::atomic<std::uint64_t> limit = 0;
  /// Once armed, it stops the next holder between its look at the guard and its write.
  std::atomic<Breakpoint> breakpoint = Breakpoint::off;
};

/// Joins the cluster and counts, and then goes on voting, until `stop`. Throws nothing: an error is
/// reported as `failed`. `report` is called from two threads.
void run_member(const Workload& workload, std::size_t node,
                const std::function<std::unique_ptr<Transport>()>& connect,
                ScenarioControl& control, const EventSink& report, const std::stop_token& stop);

}  // namespace ringcheck::run

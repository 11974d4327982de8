#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <thread>

#include "impl/commands/plans.hpp"
#include "impl/commands/system/system.hpp"

// Starts, kills and pauses the members of `ringcheck run`, and collects their events.

namespace ringcheck::run {

/// Over TCP and Redis each member is a process, which leaves when its copy of the `Interrupts` flag
/// is raised. In memory each is a thread, and a fault cuts it off from the others.
class LocalCluster {
 public:
  /// Every fence will be above `last_fence`.
  LocalCluster(const ClusterPlan& plan, std::uint64_t last_fence);
  LocalCluster(const LocalCluster&) = delete;
  LocalCluster& operator=(const LocalCluster&) = delete;
  /// Closes every member, and kills any that takes too long.
  ~LocalCluster();

  [[nodiscard]] ScenarioControl& control() const { return *control_; }
  /// Waits a moment at most. A member that has ended by itself is reported too.
  [[nodiscard]] std::optional<MemberEvent> next_event();

  void start(std::size_t node);
  void kill(std::size_t node);
  void pause(std::size_t node, bool paused);
  /// What to call `node` when it starts, such as "process 123".
  [[nodiscard]] std::string process_or_thread(std::size_t node) const;

 private:
  struct MemberHandle {
    std::optional<ReservedPort> port;
    std::optional<ChildProcess> process;
    std::atomic<bool> cut_off = false;
    std::jthread thread;
  };
  struct Unmap {
    void operator()(ScenarioControl* control) const;
  };

  [[nodiscard]] std::unique_ptr<Transport> connect(std::size_t node);

  const ClusterPlan& plan_;
  ScratchFolder state_dir_;
  MemoryNetwork network_;
  std::unique_ptr<ScenarioControl, Unmap> control_;
  FileDescriptor events_in_;
  FileDescriptor events_out_;
  std::deque<MemberHandle> members_;
};

}  // namespace ringcheck::run

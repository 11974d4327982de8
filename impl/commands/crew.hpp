#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <thread>

#include "impl/commands/plans.hpp"
#include "impl/commands/system.hpp"

namespace ringcheck::run {

/// The members of one run, and the faults that can be done to them. Over TCP and Redis each is a
/// process. In memory each is a thread, and a fault cuts it off from the others.
class Crew {
 public:
  /// Every fence will be above `last_fence`.
  Crew(const ClusterPlan& plan, std::uint64_t last_fence, const BlockedSignals& interrupts);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  /// Closes every member, and kills any that takes too long.
  ~Crew();

  [[nodiscard]] Steering& steering() const { return *steering_; }
  /// Waits a moment at most. A member that has died unbidden is reported too.
  [[nodiscard]] std::optional<Report> next_report();

  void start(std::size_t node);
  void kill(std::size_t node);
  void pause(std::size_t node, bool paused);
  /// What to call `node` when it starts, such as "process 123".
  [[nodiscard]] std::string body_of(std::size_t node) const;

 private:
  struct Seat {
    std::optional<ReservedPort> port;
    std::optional<Child> process;
    std::atomic<bool> cut_off = false;
    std::jthread thread;
  };
  struct Unmap {
    void operator()(Steering* steering) const;
  };

  [[nodiscard]] std::unique_ptr<Transport> connect(std::size_t node);

  const ClusterPlan& plan_;
  const BlockedSignals& interrupts_;
  ScratchFolder state_dir_;
  MemoryNetwork network_;
  std::unique_ptr<Steering, Unmap> steering_;
  FileDescriptor reports_in_;
  FileDescriptor reports_out_;
  std::deque<Seat> seats_;
};

}  // namespace ringcheck::run

#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

#include <ringcheck/lock.hpp>

#include "impl/commands/transport_decorator.hpp"
#include "tests/lock/support.hpp"

// A cluster of real locks inside the test's process.

namespace ringcheck::run {

/// One of `protocol_names`, or "relay", which stands for a user's protocol with no recovery.
[[nodiscard]] const AnyModel& protocol_named(std::string_view name);

/// Locks in this process, with faults between each and its transport.
class Cluster {
 public:
  using Connect = std::function<std::unique_ptr<Transport>(std::size_t id)>;

  struct Member {
    std::atomic<bool> cut_off = false;  ///< Frames from and to it are lost.
    std::atomic<bool> stalled = false;  ///< Whoever polls is held up, as if it were paused.
    std::atomic<std::size_t> polls = 0;
    mutable std::mutex mutex;
    std::vector<LockEvent> events;
    std::optional<Lock> lock;
  };

  /// Starts three members, in memory unless `connect` is given.
  explicit Cluster(std::string_view protocol, Connect connect = {},
                   std::chrono::milliseconds lease_time = std::chrono::milliseconds{600})
      : lease(lease_time), protocol_(protocol_named(protocol)), connect_(std::move(connect)) {
    for (std::size_t id = 0; id < size; ++id) start(id);
  }

  void start(std::size_t id) {
    Member& member = members[id];
    member.lock.reset();
    const auto record = [&member](const LockEvent& event) {
      const std::lock_guard held{member.mutex};
      member.events.push_back(event);
    };
    member.lock.emplace(
        protocol_,
        std::make_unique<Faulty>(connect_ ? connect_(id) : network_.transport(id), member),
        LockOptions{
            .state_dir = folder.path(), .lease = lease, .log_dir = log_dir, .on_event = record});
  }

  Lock& operator[](std::size_t id) { return *members[id].lock; }

  /// Fails the test if it takes far too long.
  [[nodiscard]] Guard acquire(std::size_t id) { return (*this)[id].try_acquire_for(ample).value(); }

  [[nodiscard]] std::ptrdiff_t count(std::size_t id, LockEvent::Kind kind,
                                     std::string_view text = {}) const {
    const std::lock_guard held{members[id].mutex};
    return std::ranges::count_if(members[id].events, [&](const LockEvent& event) {
      return event.kind == kind && event.text.find(text) != std::string::npos;
    });
  }
  [[nodiscard]] bool reports(std::size_t id, LockEvent::Kind kind,
                             std::string_view text = {}) const {
    return eventually([&] { return count(id, kind, text) > 0; });
  }
  void await_ring() {
    for (std::size_t id = 0; id < size; ++id) acquire(id).release();
  }

  static constexpr std::size_t size = 3;
  const std::chrono::milliseconds lease;
  const ScratchFolder folder;
  std::filesystem::path log_dir;  ///< For members that start from now on.

 private:
  class Faulty final : public TransportDecorator {
   public:
    Faulty(std::unique_ptr<Transport> inner, Member& member)
        : TransportDecorator(std::move(inner)), member_(member) {}

    void send(NodeId to, std::string_view frame) override {
      if (!member_.cut_off) TransportDecorator::send(to, frame);
    }
    void poll(std::chrono::nanoseconds limit, Transport::Receiver& receiver) override {
      ++member_.polls;
      TransportDecorator::poll(limit, receiver);
    }

   private:
    bool receive(NodeId from, std::string_view frame) override {
      std::ignore = eventually([&] { return !member_.stalled; });
      return member_.cut_off || TransportDecorator::receive(from, frame);
    }

    Member& member_;
  };

  const AnyModel& protocol_;
  Connect connect_;
  MemoryNetwork network_{size};

 public:
  std::array<Member, size> members;
};

/// Ports for a cluster over TCP.
struct Loopback {
  [[nodiscard]] TcpOptions options(std::size_t id) const {
    return {.id = id, .peers = {ports[0].address(), ports[1].address(), ports[2].address()}};
  }
  std::array<ReservedPort, Cluster::size> ports;
};

#ifdef RINGCHECK_HAS_REDIS
inline const std::vector<std::string> network_transports{"tcp", "redis"};
#else
inline const std::vector<std::string> network_transports{"tcp"};
#endif

/// Has two threads of each member add to a counter that only the lock guards, as fast as they can.
inline void expect_exclusion(Cluster& cluster, std::size_t entries_each) {
  // Relaxed, because the kernel orders what passes through a socket, and TSan cannot see that.
  std::atomic<std::uint64_t> counter = 0;
  std::atomic<std::uint64_t> last_fence = 0;
  side_by_side(std::vector<std::size_t>{0, 0, 1, 1, 2, 2}, [&](std::size_t id) {
    for (std::size_t entry = 0; entry < entries_each; ++entry) {
      const Guard guard = cluster.acquire(id);
      const std::uint64_t seen = counter.load(std::memory_order_relaxed);
      if (entry % 16 == 0) std::this_thread::yield();
      ASSERT_GT(guard.fence(), last_fence.exchange(guard.fence(), std::memory_order_relaxed));
      counter.store(seen + 1, std::memory_order_relaxed);
    }
  });
  EXPECT_EQ(counter, 6 * entries_each);
}

}  // namespace ringcheck::run

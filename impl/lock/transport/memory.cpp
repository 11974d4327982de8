#include <fmt/format.h>
#include <condition_variable>
#include <mutex>
#include <utility>

#include <ringcheck/transport.hpp>

#include "impl/lock/transport/address.hpp"
#include "impl/lock/transport/limits.hpp"

// The transport between members in one process: a bounded queue of frames for each.

namespace ringcheck {

struct MemoryNetwork::FrameQueue {
  /// Frames past this many are lost, so that a member that has stalled costs bounded memory.
  static constexpr std::size_t capacity = 4096;
  using Frames = std::vector<std::pair<NodeId, std::string>>;

  std::mutex mutex;
  std::condition_variable changed;
  Frames frames;
  bool open = false;
  bool woken = false;
};

class MemoryNetwork::MemoryTransport final : public Transport {
 public:
  MemoryTransport(NodeId id, std::shared_ptr<std::vector<FrameQueue>> queues)
      : Transport(id, queues->size()), queues_(std::move(queues)), own_((*queues_)[id.index()]) {
    const std::lock_guard held{own_.mutex};
    if (std::exchange(own_.open, true)) {
      throw LockError(
          fmt::format("node {} is on this network already; close its lock first", id.index()));
    }
  }

  ~MemoryTransport() override {
    const std::lock_guard held{own_.mutex};
    own_.open = false;
    own_.frames.clear();
  }

  void send(NodeId to, std::string_view frame) override {
    FrameQueue& queue = queues_->at(to.index());
    {
      const std::lock_guard held{queue.mutex};
      if (!queue.open || queue.frames.size() >= FrameQueue::capacity) return;
      queue.frames.emplace_back(self(), frame);
    }
    queue.changed.notify_one();
  }

  void poll(std::chrono::nanoseconds limit, Receiver& receiver) override {
    arrived_.clear();
    {
      std::unique_lock held{own_.mutex};
      own_.changed.wait_for(held, runtime::poll_time(limit),
                            [&] { return own_.woken || !own_.frames.empty(); });
      own_.woken = false;
      arrived_.swap(own_.frames);
    }
    for (const auto& [from, frame] : arrived_) receiver.receive(from, frame);
  }

  void wake() override {
    const std::lock_guard held{own_.mutex};
    own_.woken = true;
    own_.changed.notify_one();
  }

 private:
  std::shared_ptr<std::vector<FrameQueue>> queues_;
  FrameQueue& own_;
  FrameQueue::Frames arrived_;
};

MemoryNetwork::MemoryNetwork(std::size_t nodes) {
  std::ignore = runtime::checked_id(0, nodes);
  queues_ = std::make_shared<std::vector<FrameQueue>>(nodes);
}

std::unique_ptr<Transport> MemoryNetwork::transport(std::size_t id) const {
  return std::make_unique<MemoryTransport>(runtime::checked_id(id, queues_->size()), queues_);
}

}  // namespace ringcheck

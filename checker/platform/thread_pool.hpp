#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

// The explorer's threads, and a parallel loop over them with work stealing.

namespace ringcheck::explorer {

/// The calling thread is thread 0, and the others are its helpers. A search hands out thousands of
/// jobs, many of them over in microseconds, so the caller never waits for a helper that has not
/// begun.
class ThreadPool {
 public:
  explicit ThreadPool(unsigned size) : size_(std::max(size, 1U)) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] unsigned size() const { return size_; }

  /// Runs `job(0)` here, and `job(thread)` on each helper that comes before that returns. The job
  /// has to share out its own work. An exception from any of them is thrown here.
  void run(const std::function<void(unsigned)>& job);

  /// Calls `task(thread, index)` for each index below `count`. Neighbours tend to share data, so
  /// each thread begins with a partition of its own, and only then helps with the others'.
  template <class Task>
  void for_each(std::size_t count, const Task& task) {
    const std::size_t grain = std::clamp<std::size_t>(count / (std::size_t{8} * size_), 1, 16);
    const std::size_t length = (count + size_ - 1) / size_;
    std::vector<Claimed> partitions(size_);
    const auto job = [&](unsigned thread) {
      for (std::size_t away = 0; away < size_; ++away) {
        const std::size_t partition = (thread + away) % size_;
        const std::size_t begin = partition * length;
        const std::size_t end = std::min(begin + length, count);
        std::atomic<std::size_t>& taken = partitions[partition].taken;
        // Reading first spares a finished partition a contended write from every thread.
        while (begin + taken.load() < end) {
          const std::size_t first = begin + taken.fetch_add(grain);
          for (std::size_t at = first; at < std::min(first + grain, end); ++at) task(thread, at);
        }
      }
    };
    count > 1 ? run(job) : job(0);
  }

  /// Calls the two at once if a helper is free. The first is nearly always called here.
  template <class First, class Second>
  void both(const First& first, const Second& second) {
    for_each(2, [&](unsigned /*thread*/, std::size_t at) { at == 0 ? first() : second(); });
  }

 private:
  struct alignas(64) Claimed {
    std::atomic<std::size_t> taken = 0;
  };

  void help(unsigned thread);
  void attempt(unsigned thread);

  unsigned size_;
  const std::function<void(unsigned)>* job_ = nullptr;
  std::atomic<std::uint32_t> round_ = 0;  ///< Rises with each job, and at the end.
  std::atomic<bool> open_ = false;        ///< Helpers may still join the job.
  std::atomic<std::uint32_t> helping_ = 0;
  std::atomic<bool> stopping_ = false;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> helpers_;
};

}  // namespace ringcheck::explorer

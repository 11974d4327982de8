#include "checker/platform/thread_pool.hpp"

#include <chrono>
#include <utility>

namespace ringcheck::explorer {
namespace {

/// Waking a sleeping thread takes longer than most gaps between jobs, so look for a while first.
void await_change(const std::atomic<std::uint32_t>& word, std::uint32_t old) {
  const auto spin_until = std::chrono::steady_clock::now() + std::chrono::milliseconds{3};
  while (word.load() == old && std::chrono::steady_clock::now() < spin_until) {
    std::this_thread::yield();
  }
  word.wait(old);
}

}  // namespace

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++round_;
  round_.notify_all();
}

void ThreadPool::run(const std::function<void(unsigned)>& job) {
  while (helpers_.size() + 1 < size_) {
    helpers_.emplace_back(&ThreadPool::help, this, static_cast<unsigned>(helpers_.size() + 1));
  }
  job_ = &job;
  open_ = true;
  ++round_;
  round_.notify_all();
  attempt(0);
  open_ = false;
  while (const std::uint32_t helping = helping_.load()) await_change(helping_, helping);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::help(unsigned thread) {
  for (std::uint32_t seen = round_.load(); !stopping_; seen = round_.load()) {
    // Counted before looking, so that the caller either waits for this helper or has shut it out.
    ++helping_;
    if (open_) attempt(thread);
    --helping_;
    helping_.notify_one();
    await_change(round_, seen);
  }
}

void ThreadPool::attempt(unsigned thread) {
  try {
    (*job_)(thread);
  } catch (...) {
    const std::scoped_lock lock{failure_mutex_};
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace ringcheck::explorer

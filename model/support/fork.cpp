#include "model/support/fork.hpp"

#include <pthread.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>
#include <cerrno>
#include <mutex>
#include <system_error>
#include <vector>

#include <ringcheck/detail/assert.hpp>

namespace ringcheck {
namespace {

struct ForkState {
  std::mutex mutex;  ///< Held across each fork, so that the child sees a complete list.
  std::vector<int> descriptors;
  std::uint64_t depth = 0;  ///< Changes only in a new child, which has one thread.
};

ForkState& fork_state() {
  // Never destroyed, since a static lock may be closed after any other static object is gone.
  static ForkState* const state = [] {
    const auto in_child = [] {
      for (const int number : state->descriptors) ::close(number);
      state->descriptors.clear();
      ++state->depth;
      state->mutex.unlock();
    };
    const int error = ::pthread_atfork([] { fork_state().mutex.lock(); },
                                       [] { state->mutex.unlock(); }, in_child);
    if (error != 0) throw std::system_error(error, std::generic_category(), "pthread_atfork");
    return new ForkState;
  }();
  return *state;
}

}  // namespace

ProcessTag::ProcessTag() : fork_depth_(fork_state().depth) {}

bool ProcessTag::inherited() const { return fork_depth_ != fork_state().depth; }

PrivateDescriptor::PrivateDescriptor(const std::function<int()>& open) {
  const std::lock_guard held{fork_state().mutex};
  number_ = open();
  if (number_ < 0) throw std::system_error(errno, std::generic_category());
  fork_state().descriptors.push_back(number_);
}

PrivateDescriptor& PrivateDescriptor::operator=(PrivateDescriptor&& other) noexcept {
  std::swap(owner_, other.owner_);
  std::swap(number_, other.number_);
  std::swap(inheritable_, other.inheritable_);
  return *this;
}

void PrivateDescriptor::set_inheritable(bool inheritable) {
  RINGCHECK_ASSERT(get() >= 0);
  const std::lock_guard held{fork_state().mutex};
  std::erase(fork_state().descriptors, number_);
  if (!inheritable) fork_state().descriptors.push_back(number_);
  owner_ = {};
  inheritable_ = inheritable;
}

PrivateDescriptor::~PrivateDescriptor() {
  if (get() < 0) return;
  // A child that has only just been forked or spawned still has its copy, so closing ours would
  // not yet free a file's lock or a socket's port. Whichever call does not apply fails harmlessly.
  if (!inheritable_) {
    ::flock(number_, LOCK_UN);
    ::shutdown(number_, SHUT_RDWR);
  }
  const std::lock_guard held{fork_state().mutex};
  std::erase(fork_state().descriptors, number_);
  ::close(number_);
}

}  // namespace ringcheck

#include "impl/commands/serve/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

namespace ringcheck::run {

SignalQueue::SignalQueue(std::initializer_list<int> signals) {
  sigset_t queued;
  ::sigemptyset(&queued);
  for (const int signal : signals) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) ::sigaddset(&queued, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &queued, &earlier_mask_);
  queue_ = FileDescriptor{::signalfd(-1, &queued, SFD_NONBLOCK | SFD_CLOEXEC)};
  require_success(queue_.get() >= 0, "cannot wait for signals");
}

std::optional<int> SignalQueue::take() const {
  signalfd_siginfo info{};
  if (::read(queue_.get(), &info, sizeof info) < 0) return std::nullopt;
  return static_cast<int>(info.ssi_signo);
}

void SignalQueue::unblock() const { ::pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr); }

}  // namespace ringcheck::run

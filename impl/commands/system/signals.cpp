#include "impl/commands/system/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

namespace ringcheck::run {
namespace {

bool is_ignored(int signal) {
  struct sigaction action{};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

}  // namespace

void exit_on_signals_as_init() {
  if (::getpid() != 1) return;
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM}) {
    if (!is_ignored(signal)) std::signal(signal, [](int number) { ::_exit(128 + number); });
  }
}

SignalQueue::SignalQueue(const std::vector<int>& signals) {
  sigset_t queued;
  ::sigemptyset(&queued);
  for (const int signal : signals) {
    if (!is_ignored(signal)) ::sigaddset(&queued, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &queued, &earlier_mask_);
  queue_ = FileDescriptor{::signalfd(-1, &queued, SFD_NONBLOCK | SFD_CLOEXEC)};
  require_success(queue_.get() >= 0, "cannot wait for signals");
}

std::optional<Signal> SignalQueue::take() const {
  signalfd_siginfo info{};
  if (::read(queue_.get(), &info, sizeof info) < 0) return std::nullopt;
  return Signal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
}

void SignalQueue::unblock() const { ::pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr); }

}  // namespace ringcheck::run

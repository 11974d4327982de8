#include "model/support/interrupts.hpp"

#include <cstdint>
#include <ctime>

namespace ringcheck {
namespace {

std::atomic<bool> signalled{false};
std::atomic<std::int64_t> first_signal_ms{0};

void on_signal(int signal) {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  std::int64_t first = 0;
  // timeout(1) and some shells send one interrupt twice, which must not count as insisting.
  if (!first_signal_ms.compare_exchange_strong(first, now_ms) && now_ms - first >= 1000) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  signalled = true;
}

}  // namespace

Interrupts::Interrupts() {
  signalled = false;
  first_signal_ms = 0;
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGINT, &action, &before_interrupt_);
  ::sigaction(SIGTERM, &action, &before_terminate_);
}

Interrupts::~Interrupts() {
  ::sigaction(SIGINT, &before_interrupt_, nullptr);
  ::sigaction(SIGTERM, &before_terminate_, nullptr);
}

const std::atomic<bool>* Interrupts::flag() { return &signalled; }

}  // namespace ringcheck

#include "model/support/interrupts.hpp"

#include <poll.h>
#include <cstdint>
#include <ctime>

namespace ringcheck {
namespace {

std::atomic<bool> signalled{false};
std::atomic<std::int64_t> first_signal_ms{0};

void raise_flag(int /*signal*/) { signalled = true; }

void raise_flag_or_end(int signal) {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  std::int64_t first = 0;
  // timeout(1) and some shells send one interrupt twice, which must count as one.
  if (!first_signal_ms.compare_exchange_strong(first, now_ms) && now_ms - first >= 1000) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  signalled = true;
}

}  // namespace

Interrupts::Interrupts(Cleanup cleanup) {
  signalled = false;
  first_signal_ms = 0;
  const bool required = cleanup == Cleanup::required;
  struct sigaction action{};
  action.sa_handler = required ? raise_flag : raise_flag_or_end;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    ::sigaction(signal, nullptr, &before);
    if (required ? signal != SIGTERM && before.sa_handler == SIG_IGN : signal == SIGHUP) continue;
    ::sigaction(signal, &action, nullptr);
    replaced_.emplace_back(signal, before);
  }
}

Interrupts::~Interrupts() {
  for (const auto& [signal, before] : replaced_) ::sigaction(signal, &before, nullptr);
}

bool Interrupts::raised(std::chrono::milliseconds limit) {
  // Unlike `sleep_for`, this returns as soon as a handler has run on this thread.
  if (!signalled && limit.count() > 0) ::poll(nullptr, 0, static_cast<int>(limit.count()));
  return signalled;
}

const std::atomic<bool>* Interrupts::flag() { return &signalled; }

}  // namespace ringcheck

#include "checker/platform/watchdog.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <tuple>

#include "model/semantics/user_call.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

constexpr std::chrono::milliseconds between_looks{100};
constexpr unsigned looks_before_giving_up = 10;
constexpr unsigned looks_before_warning = 100;

std::atomic<const Watchdog*> active_watchdog = nullptr;

bool become_active(const Watchdog* watchdog) {
  const Watchdog* none = nullptr;
  return active_watchdog.compare_exchange_strong(none, watchdog);
}

}  // namespace

Watchdog::Watchdog(std::string program, const Cutoff& cutoff)
    : program_(std::move(program)), cutoff_(cutoff), active_(become_active(this)) {
  if (!active_) return;
  struct sigaction action{};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK;
  for (std::size_t at = 0; at < fatal_signals.size(); ++at) {
    ::sigaction(fatal_signals[at], &action, &earlier_actions_[at]);
  }
  thread_ = std::jthread{[this](const std::stop_token& stop) { watch(stop); }};
}

Watchdog::~Watchdog() {
  if (!active_) return;
  thread_ = {};
  restore_signals();
  active_watchdog = nullptr;
}

void Watchdog::on_fatal_signal(int signal) {
  const Watchdog& watchdog = *active_watchdog;
  if (const UserCall* const call = UserCall::current()) {
    // Describing a node allocates, which is not safe here. The process is ending anyway, and the
    // alarm ends it if the crash left the allocator locked.
    ::alarm(5);
    watchdog.say(
        call->describe(fmt::format("ends the program with SIG{}", ::sigabbrev_np(signal))));
  }
  watchdog.restore_signals();
  std::raise(signal);
}

void Watchdog::watch(const std::stop_token& stop) const {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any sleeper;
  bool warned = false;
  while (!sleeper.wait_for(lock, stop, between_looks, [&] { return stop.stop_requested(); })) {
    const auto cause = cutoff_.reached();
    const auto stuck = UserCall::stuck_for(cause ? looks_before_giving_up : looks_before_warning);
    if (stuck && cause) {
      say(fmt::format("{}, with no verdict: {}", text_of(*cause), *stuck));
      std::_Exit(3);
    }
    if (stuck && !std::exchange(warned, true)) say("after 10 s, " + *stuck);
  }
}

void Watchdog::say(std::string_view text) const {
  const std::string line = printable(fmt::format("{}: {}", program_, text)) + '\n';
  std::ignore = ::write(STDERR_FILENO, line.data(), line.size());
}

void Watchdog::restore_signals() const {
  for (std::size_t at = 0; at < fatal_signals.size(); ++at) {
    ::sigaction(fatal_signals[at], &earlier_actions_[at], nullptr);
  }
}

}  // namespace ringcheck

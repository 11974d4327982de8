#include "checker/platform/watchdog.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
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
  action.sa_sigaction = on_fatal_signal;
  // The handler may jump out, which would leave a deferred signal blocked.
  action.sa_flags = SA_ONSTACK | SA_SIGINFO | SA_NODEFER;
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

void Watchdog::on_fatal_signal(int signal, siginfo_t* info, void* /*context*/) {
  const bool sent_from_outside = info->si_code <= 0 && info->si_pid != ::getpid();
  if (!sent_from_outside) UserCall::abandon(signal);
  active_watchdog.load()->restore_signals();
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

// The C library's own would print the failure each of the many times that the checker meets it, and
// keep its text from the report.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" [[noreturn, gnu::weak]] void __assert_fail(const char* test, const char* file,
                                                      unsigned line,
                                                      const char* function) noexcept {
  std::array<char, ringcheck::longest_shown_value> text{};
  fmt::format_to_n(text.data(), text.size() - 1, "`{}` at {}:{}", test, file, line);
  ringcheck::UserCall::abandon(SIGABRT, text.data());
  std::fprintf(stderr, "%s: %s: Assertion %s failed.\n", program_invocation_short_name, function,
               text.data());
  std::abort();
}

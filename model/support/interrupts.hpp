#pragma once

#include <atomic>
#include <chrono>
#include <csignal>
#include <utility>
#include <vector>

// Turns Ctrl-C and SIGTERM into a flag, so that a command can end its work in order.

namespace ringcheck {

/// While one exists, the signals that ask a process to end only raise a flag. A child that is
/// forked meanwhile has a flag of its own. At most one may exist at a time.
class Interrupts {
 public:
  enum class Cleanup : bool {
    /// Only results are at stake, so another signal, a second or more later, ends the process.
    optional,
    /// Processes or a lock are at stake, so no number of signals ends the process, and SIGHUP
    /// counts too. SIGINT and SIGHUP stay ignored if they are, as under nohup.
    required
  };

  explicit Interrupts(Cleanup cleanup = Cleanup::optional);
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  /// It stays raised until the next `Interrupts` is made.
  [[nodiscard]] static const std::atomic<bool>* flag();
  /// Whether the flag is raised, after sleeping for up to `limit` if it is not yet.
  [[nodiscard]] static bool raised(std::chrono::milliseconds limit = {});

 private:
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace ringcheck

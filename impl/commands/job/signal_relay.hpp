#pragma once

#include <array>
#include <map>
#include <vector>

#include "impl/commands/job/job.hpp"
#include "impl/lock/clock.hpp"

// Passes the wrapper's signals on to the job, so that each process gets a signal once.
//
// A signal does not say who else was sent it. A terminal sends one to the caller's whole group, and
// `systemctl stop` to every process. So the wrapper reports its signals, a witness in the caller's
// group reports its own, and the supervisor, which is in neither, takes its own as sent to all.

namespace ringcheck::run {

/// A signal, and the part of the job that has got it from its sender.
struct SignalReport {
  int signal = 0;
  Reach delivered = Reach::nobody;
};

/// Is made before the processes that share it are forked.
class SignalRelay {
 public:
  /// Any process may call it. The wrapper's own signals have reached `nobody`.
  void report(SignalReport report) const;

  // The rest is for the supervisor.
  [[nodiscard]] pollfd interest() const { return {pipe_[0].get(), POLLIN, 0}; }
  /// The wrapper's signals for which the other reports have had time to come, in order.
  [[nodiscard]] std::vector<SignalReport> take_due(runtime::Time now);
  [[nodiscard]] runtime::Time next_due() const;
  /// Whether anyone has reported `signal` a moment ago.
  [[nodiscard]] bool seen_lately(int signal, runtime::Time now) const;

 private:
  struct Sighting {
    runtime::Time at = runtime::Time::min();
    Reach delivered = Reach::nobody;
  };
  struct Pending {
    int signal;
    runtime::Time due;
  };

  std::array<FileDescriptor, 2> pipe_ = make_pipe();
  std::map<int, Sighting> sightings_;
  std::vector<Pending> pending_;
};

}  // namespace ringcheck::run

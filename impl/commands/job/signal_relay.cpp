#include "impl/commands/job/signal_relay.hpp"

#include <unistd.h>
#include <algorithm>
#include <tuple>

namespace ringcheck::run {
namespace {

/// How long a signal of the wrapper's is held back for its sender to get to the other processes.
constexpr std::chrono::milliseconds settling_time{100};
/// How long after the others the wrapper may report the same signal.
constexpr std::chrono::seconds sighting_life{1};

}  // namespace

void SignalRelay::report(SignalReport report) const {
  std::ignore = ::write(pipe_[1].get(), &report, sizeof report);
}

std::vector<SignalReport> SignalRelay::take_due(runtime::Time now) {
  for (SignalReport report; ::read(pipe_[0].get(), &report, sizeof report) > 0;) {
    Sighting& sighting = sightings_[report.signal];
    if (!seen_lately(report.signal, now)) sighting = {};
    sighting = {now, std::max(sighting.delivered, report.delivered)};
    if (report.delivered != Reach::nobody) continue;
    // As in the kernel, a signal that is pending already is not queued again.
    if (std::ranges::count(pending_, report.signal, &Pending::signal) == 0) {
      pending_.push_back({report.signal, now + settling_time});
    }
  }

  std::vector<SignalReport> due;
  while (next_due() <= now) {
    const int signal = pending_.front().signal;
    pending_.erase(pending_.begin());
    due.push_back({signal, std::exchange(sightings_[signal].delivered, Reach::nobody)});
  }
  return due;
}

runtime::Time SignalRelay::next_due() const {
  return pending_.empty() ? runtime::Time::max() : pending_.front().due;
}

bool SignalRelay::seen_lately(int signal, runtime::Time now) const {
  const auto sighting = sightings_.find(signal);
  return sighting != sightings_.end() && sighting->second.at > now - sighting_life;
}

}  // namespace ringcheck::run

#include "model/support/cutoff.hpp"

#include <unistd.h>
#include <array>
#include <fstream>

namespace ringcheck {

std::optional<Cutoff::Cause> Cutoff::reached() const {
  if (interrupted != nullptr && *interrupted) return Cause::interrupt;
  if (deadline && Clock::now() >= *deadline) return Cause::timeout;
  if (max_memory && resident_bytes() > *max_memory) return Cause::memory;
  return std::nullopt;
}

Cutoff Cutoff::with_grace() const {
  const Cutoff timed = without_memory();
  return timed.reached() ? Cutoff{Clock::now() + std::chrono::milliseconds{300}} : timed;
}

std::string_view text_of(Cutoff::Cause cause) {
  return std::array{"memory ran out", "time ran out", "it was interrupted"}.at(
      static_cast<std::size_t>(cause));
}

std::uint64_t resident_bytes() {
  // Kept open, because all of the explorer's threads wait while one asks.
  thread_local std::ifstream statm{"/proc/self/statm"};
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  statm.clear();
  statm.seekg(0) >> mapped >> resident;
  return resident * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

}  // namespace ringcheck

#pragma once

// The MPI processes, or ranks, that share one search, and the exchange of data between them.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

#include "checker/platform/machine.hpp"

namespace ringcheck {

/// Every rank has to make the same calls in the same order. This base class is a process by itself.
class Ranks {
 public:
  using Words = std::vector<std::uint64_t>;

  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  [[nodiscard]] virtual std::size_t rank() const { return 0; }
  [[nodiscard]] virtual std::size_t size() const { return 1; }
  /// How many of them share this machine's cores and memory.
  [[nodiscard]] virtual unsigned on_this_machine() const { return 1; }
  /// This rank's share of the cores.
  [[nodiscard]] virtual unsigned cores() const { return usable_cores(); }
  /// Sends `outgoing[r]` to rank r. Returns what all ranks sent to this one, joined in rank order.
  [[nodiscard]] virtual Words exchange(std::vector<Words> outgoing) {
    return std::move(outgoing[0]);
  }

  /// Everyone's values, joined in rank order.
  template <class T>
  [[nodiscard]] std::vector<T> gather(std::vector<T> mine) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (size() == 1) return mine;
    constexpr std::size_t stride = (sizeof(T) + 7) / 8;
    Words words(mine.size() * stride);
    for (std::size_t at = 0; at < mine.size(); ++at) {
      std::memcpy(&words[at * stride], &mine[at], sizeof(T));
    }
    const Words all = exchange(std::vector<Words>(size(), words));
    std::vector<T> values(all.size() / stride);
    for (std::size_t at = 0; at < values.size(); ++at) {
      std::memcpy(static_cast<void*>(&values[at]), &all[at * stride], sizeof(T));
    }
    return values;
  }
};

/// The ranks that `mpirun` started, or this process alone if it started no others. Call it once.
///
/// If an exception destroys the result, the process exits without `MPI_Finalize`, which would wait
/// for ranks that may be stuck. `mpirun` then ends them all with this one's exit status.
///
/// Throws `InputError` if several processes were launched that cannot share a search.
[[nodiscard]] std::unique_ptr<Ranks> join_ranks();

}  // namespace ringcheck

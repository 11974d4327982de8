#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

namespace ringcheck {

/// The processes that share one search. Every rank has to make the same calls in the same order.
/// This base class is a process by itself.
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
  /// Sends `parcels[r]` to rank r. Returns what all ranks sent to this one, joined in rank order.
  [[nodiscard]] virtual Words exchange(std::vector<Words> parcels) { return std::move(parcels[0]); }

  /// Everyone's values, joined in rank order.
  template <class T>
  [[nodiscard]] std::vector<T> gather(std::vector<T> mine) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (size() == 1) return mine;
    constexpr std::size_t stride = (sizeof(T) + 7) / 8;
    Words parcel(mine.size() * stride);
    for (std::size_t at = 0; at < mine.size(); ++at) {
      std::memcpy(&parcel[at * stride], &mine[at], sizeof(T));
    }
    const Words all = exchange(std::vector<Words>(size(), parcel));
    std::vector<T> values(all.size() / stride);
    for (std::size_t at = 0; at < values.size(); ++at) {
      std::memcpy(static_cast<void*>(&values[at]), &all[at * stride], sizeof(T));
    }
    return values;
  }
};

/// The ranks that `mpirun` started, or this process alone if it started no others. Call it once.
///
/// If an exception destroys the result, the process leaves without taking leave of the others, and
/// `mpirun` ends them all with this one's exit status. Throws `InputError` in a build without MPI.
[[nodiscard]] std::unique_ptr<Ranks> join_ranks();

}  // namespace ringcheck

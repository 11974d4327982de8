#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

#include <ringcheck/detail/abstraction.hpp>

// Counters grow without end, so a state space that holds them never closes. The checker can hide
// the values of these two types while a handler runs, and it notices a handler that looks.

namespace ringcheck {

/// A reading of a Lamport clock. A protocol that only ticks, merges and compares its timestamps
/// can be proved for every depth.
class Timestamp {
 public:
  constexpr Timestamp() = default;
  constexpr explicit Timestamp(std::uint64_t value) : value_(value) {}

  [[nodiscard]] Timestamp ticked() const {
    if (detail::timestamps_hidden()) return {};
    return Timestamp{detail::increment_count(detail::Counter::timestamp, value_)};
  }
  /// The later of the two.
  [[nodiscard]] Timestamp merged(Timestamp other) const {
    return detail::timestamps_hidden() ? Timestamp{} : Timestamp{std::max(*this, other).value_};
  }
  /// A handler that calls this gets no proof, only bounded verdicts.
  [[nodiscard]] std::uint64_t value() const {
    if (!detail::timestamps_hidden()) return detail::read_count(detail::Counter::timestamp, value_);
    detail::active_abstraction->timestamp_read = true;
    return 0;
  }

  std::strong_ordering operator<=>(const Timestamp& other) const {
    if (detail::timestamps_hidden())
      return detail::active_abstraction->order_timestamps(tag_, other.tag_);
    return detail::compare_counts(detail::Counter::timestamp, value_, other.value_);
  }
  bool operator==(const Timestamp& other) const { return std::is_eq(*this <=> other); }

 private:
  std::uint64_t value_ = 0;
  /// No part of the value. With it a proof answers the comparisons of one handler run without
  /// contradicting itself, which would make `std::sort` run off the end of its range.
  mutable std::uint64_t tag_ = 0;
};

/// Counts the times that the token has been made anew.
enum class Epoch : std::uint32_t {};

/// Numbers the entries to the critical section, by epoch and then by count. It travels with the
/// token, and each entry takes `next()`.
class Fence {
 public:
  constexpr Fence() = default;
  constexpr explicit Fence(Epoch epoch, std::uint64_t count = 0) : epoch_(epoch), count_(count) {}

  [[nodiscard]] Fence next() const {
    if (detail::fences_hidden()) return *this;
    return Fence{epoch_, detail::increment_count(detail::Counter::fence, count_)};
  }
  [[nodiscard]] Epoch epoch() const { return epoch_; }
  /// A handler that calls this, or compares fences, makes them part of every explored state.
  [[nodiscard]] std::uint64_t count() const {
    if (!detail::fences_hidden()) return detail::read_count(detail::Counter::fence, count_);
    detail::active_abstraction->fence_read = true;
    return 0;
  }

  std::strong_ordering operator<=>(const Fence& other) const {
    if (epoch_ != other.epoch_) return epoch_ <=> other.epoch_;
    if (detail::fences_hidden()) return count() <=> other.count();
    return detail::compare_counts(detail::Counter::fence, count_, other.count_);
  }
  bool operator==(const Fence& other) const { return std::is_eq(*this <=> other); }

 private:
  Epoch epoch_{};
  std::uint64_t count_ = 0;
};

}  // namespace ringcheck

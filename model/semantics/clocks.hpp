#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/semantics/process.hpp"
#include "model/values/time.hpp"

// Time in the plain semantics: the nodes' clocks, how far they may drift, and how long messages and
// deadlines may be kept waiting.

namespace ringcheck {

/// A clock's rate is within `over / under` of true time's.
struct Drift {
  std::int64_t over;
  std::int64_t under;

  explicit Drift(const Timing& timing);
  [[nodiscard]] bool allows(Nanoseconds length, Nanoseconds counted) const;
  /// "0.5%"
  [[nodiscard]] std::string text() const;
};

[[nodiscard]] inline System with_timing_of(const ProtocolDescriptor& protocol, System system) {
  if (!system.timing) system.timing = protocol.timing;
  return system;
}
/// Why no run could have this timing, with a way forward, or nothing.
[[nodiscard]] std::optional<std::string> why_untimely(const System& system);
/// "2%" or "50ppm" as a fraction. Throws `InputError` about `place`.
[[nodiscard]] double read_drift(std::string_view text, const std::string& place);
/// "1.5ms". Throws `InputError` about `place`.
[[nodiscard]] Nanoseconds read_length(std::string_view text, const std::string& place);

[[nodiscard]] constexpr ClockId clock_for(Peer life, std::size_t slots) {
  const auto earlier = static_cast<std::size_t>(predecessor(life.incarnation));
  return static_cast<ClockId>(earlier * slots + life.node.index());
}

[[nodiscard]] constexpr std::size_t node_of(ClockId clock, std::size_t slots) {
  return static_cast<std::size_t>(clock) % slots;
}

/// Makes an observer the active one for as long as it lives.
class TimeScope {
 public:
  explicit TimeScope(detail::TimeObserver* inner)
      : outer_(std::exchange(detail::time_observer, inner)) {}
  TimeScope(const TimeScope&) = delete;
  TimeScope& operator=(const TimeScope&) = delete;
  ~TimeScope() { detail::time_observer = outer_; }

 private:
  detail::TimeObserver* outer_;
};

// These throw what a handler then fails with.
void require_within_range(std::int64_t nanoseconds);
[[noreturn]] void throw_two_clocks();

/// Plain arithmetic, which refuses to order readings of two clocks.
class PlainTime final : public detail::TimeObserver {
 public:
  /// By how much each comparison missed its other outcome, and what was added to instants.
  std::vector<Nanoseconds> lengths;
  bool has_read = false;  ///< The code took the plain number of an instant.

  std::int64_t add(std::int64_t word, std::int64_t nanoseconds) override;
  std::int64_t subtract(std::int64_t later, std::int64_t earlier) override;
  bool less(detail::TimeKind kind, std::int64_t left, std::int64_t right) override {
    return std::is_lt(order(kind, left, right));
  }
  bool equal(detail::TimeKind kind, std::int64_t left, std::int64_t right) override;
  std::strong_ordering order(detail::TimeKind kind, const std::int64_t& left,
                             const std::int64_t& right) override;
  void read(std::int64_t word) override { has_read |= clock_of(word).has_value(); }
};

/// Nothing if the action is no deadline's handler, or if its deadline is not set. Throws
/// `UserCodeError`, also if the deadline cannot be compared with `now`.
[[nodiscard]] std::optional<Instant> deadline_of(const Process& process,
                                                 const detail::Action& action, Instant now);

/// By action: the instant from which a deadline's handler counts as late.
using DueTimes = std::vector<std::optional<Instant>>;
/// Requires: `input` has just led to `after`. Throws `UserCodeError`.
[[nodiscard]] DueTimes due_after(const Process& after, const Input& input, const DueTimes& before);

/// Whether the model says that the message is lost, going by one of its two ends.
[[nodiscard]] bool is_outdated(const Process& end, NodeId to, const Envelope& envelope);

/// How far one clock, or true time, is from some instant.
struct Gap {
  std::optional<NodeId> node;
  Nanoseconds length;
};

/// True time and all clocks, from the start of a run.
class Clocks {
 public:
  Clocks() = default;
  explicit Clocks(std::size_t slots) : passed_{{}, std::vector<Nanoseconds>(slots)}, due_(slots) {}

  [[nodiscard]] const Wait& passed() const { return passed_; }
  [[nodiscard]] Instant reading(Peer life) const;
  [[nodiscard]] const DueTimes& due(NodeId node) const { return due_[node.index()]; }
  /// The future instants at which recent handlers would have done something else.
  [[nodiscard]] std::vector<Gap> thresholds() const;

  /// Whether some handler has taken the plain number of an instant.
  [[nodiscard]] bool were_read() const { return were_read_; }

  void pass(const Wait& wait);
  void set_due(NodeId node, DueTimes due) { due_[node.index()] = std::move(due); }
  void note_handler(NodeId node, const PlainTime& time);

  std::strong_ordering operator<=>(const Clocks& other) const {
    return std::tie(passed_, due_) <=> std::tie(other.passed_, other.due_);
  }

 private:
  Wait passed_;
  std::vector<DueTimes> due_;
  // These two are no part of the state.
  bool were_read_ = false;
  std::vector<std::pair<NodeId, Nanoseconds>> thresholds_;
};

class World;
/// Going by either end.
[[nodiscard]] bool is_outdated(const World& world, NodeId to, const Envelope& envelope);
/// No wait may go beyond any of these. Requires: the model is timed.
[[nodiscard]] std::vector<Gap> limits_on_waiting(const World& world);
[[nodiscard]] bool allows_wait(const World& world, const Wait& wait);

}  // namespace ringcheck

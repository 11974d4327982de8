#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/semantics/step.hpp"

// Vacuity detection. A property cannot fail if the situation that it is about never arises, so
// every engine records what did arise, and this one rule decides whether a pass means anything.

namespace ringcheck {

enum class Situation : std::uint8_t {
  entry,
  wait,
  token,
  registration,  ///< A waiting request is registered.
  grant,         ///< A queued request is served.
  fence,         ///< An entry has a fence.
  request,
  empty_links,  ///< Links can run out of messages. It depends on their kind alone.
  event,        ///< The first monitor gets an event. The values that follow are for the others.
};

inline constexpr std::size_t max_monitors = 32;
[[nodiscard]] constexpr Situation event_for(std::size_t monitor) {
  return static_cast<Situation>(static_cast<std::size_t>(Situation::event) + monitor);
}

/// What some states and steps gave the properties to look at.
struct Coverage {
  std::uint64_t situations = 0;  ///< A bit for each `Situation`.
  StepCounts steps{};
  std::uint64_t reordered = 0;  ///< Deliveries of a message that was not the first on its link.
  std::uint64_t cut = 0;        ///< Steps that the protocol's own bound cut.

  void add(Situation situation) {
    situations |= std::uint64_t{1} << static_cast<unsigned>(situation);
  }
  void add_events(const detail::History& history, std::span<const detail::EventPtr> events);
  Coverage& operator+=(const Coverage& other);

  [[nodiscard]] bool has(Situation situation) const {
    return (situations >> static_cast<unsigned>(situation) & 1) != 0;
  }
  [[nodiscard]] std::uint64_t step_count() const;
  /// Why the lock has no use for a property with these `needs`, if nodes enter it and so far none
  /// has had to wait or has had a fence, or if its links never empty.
  [[nodiscard]] std::optional<std::string> why_needless(const std::vector<Situation>& needs,
                                                        const System& system) const;
  /// Why a pass would be vacuous, as a clause: one of the `needed` situations never arose, or a
  /// fault that `system` allows never happened.
  [[nodiscard]] std::optional<std::string> why_vacuous(const std::vector<Situation>& needed,
                                                       const System& system) const;
};

}  // namespace ringcheck

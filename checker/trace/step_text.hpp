#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/semantics/world.hpp"

// Steps as the lines of a trace file spell them.

namespace ringcheck {

/// Comes before the initial state in the comment on a `begin` line, where replay reads it back.
inline constexpr std::string_view begin_remark =
    rule_of(StepKind::begin).clause.substr(0, rule_of(StepKind::begin).clause.find('{'));

/// Begins the last word of a step whose handler makes choices.
inline constexpr std::string_view outcome_prefix = "outcome=";

[[nodiscard]] constexpr std::string_view verb_of(StepKind kind) { return rule_of(kind).verb; }

/// `name` as one word of a trace file, in quotes if it needs them.
[[nodiscard]] std::string word_for(std::string_view name);

/// Printable, with one space for each run of blanks, no-break spaces included.
[[nodiscard]] std::string single_spaced(std::string_view text);
/// A value without regard to case or spacing, except that "1 2" is not "12".
[[nodiscard]] std::string normalized(std::string_view value);

[[nodiscard]] const std::string& name_of(const Envelope& envelope,
                                         const ProtocolDescriptor& protocol);

/// The first possible step of `like`'s kind on its link whose message has that name, or any name
/// if `message` is empty.
[[nodiscard]] std::optional<Step> first_on_link(const World& world, const Step& like,
                                                std::string_view message);

/// The possible step of that action whose argument has that number, or else is shown like that.
[[nodiscard]] std::optional<Step> action_named(const World& world, NodeId node,
                                               std::string_view name, std::string_view argument);

/// Whether every clock counts true time.
[[nodiscard]] bool keeps_time(const Wait& wait);
/// "9.9ms 10.1ms": what the clocks count.
[[nodiscard]] std::string counts_in(const Wait& wait, std::string_view separator);

/// "deliver 0->1 GRANT", "do 1 propose 7". Requires: `world.allows(step)`.
[[nodiscard]] std::string line_of(const World& world, const Step& step);

}  // namespace ringcheck

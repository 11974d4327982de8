#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "properties/mutex/labels.hpp"
#include "properties/property.hpp"

// The built-in properties of mutual exclusion, each defined once in built_in.cpp.

namespace ringcheck {

/// Names for the audit, which reports under them, and for tests. Engines do not use them.
namespace property {
inline constexpr std::string_view mutual_exclusion = "mutual-exclusion";
inline constexpr std::string_view single_token = "single-token";
inline constexpr std::string_view token_conserved = "token-conserved";
inline constexpr std::string_view deadlock_freedom = "deadlock-freedom";
inline constexpr std::string_view starvation_freedom = "starvation-freedom";
inline constexpr std::string_view bounded_overtaking = "bounded-overtaking";
inline constexpr std::string_view bounded_wait = "bounded-wait";
inline constexpr std::string_view request_order = "request-order";
inline constexpr std::string_view message_cost = "message-cost";
inline constexpr std::string_view fence_order = "fence-order";
inline constexpr std::string_view handler_contract = "handler-contract";
}  // namespace property

/// Those that can be asked for, in the order of reports.
[[nodiscard]] const std::vector<Property>& built_in_properties();

/// The same, for a lock that lets that many nodes in at once.
[[nodiscard]] std::vector<Property> lock_properties(unsigned most_inside);

}  // namespace ringcheck

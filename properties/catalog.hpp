#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/semantics/process.hpp"
#include "model/semantics/step.hpp"

namespace ringcheck {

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
/// Handlers do not throw, enter unasked or send to nobody. Always checked; listed only if broken.
inline constexpr std::string_view handler_contract = "handler-contract";
}  // namespace property

struct PropertyInfo {
  std::string_view name;
  std::string_view meaning;
};

/// The built-in properties that can be asked for, in the order of reports.
inline constexpr std::array<PropertyInfo, 10> built_in_properties{{
    {property::mutual_exclusion, "at most one node is inside"},
    {property::single_token, "at most one valid token is held or in flight"},
    {property::token_conserved, "there is a valid token unless recovery is under way or due"},
    {property::deadlock_freedom, "a waiting node never depends on new requests or faults"},
    {property::starvation_freedom, "no fair cycle keeps a node waiting"},
    {property::bounded_overtaking, "others enter at most B times while a registered request waits"},
    {property::bounded_wait, "a request is served within the stated sum of delays"},
    {property::request_order, "the least queued (timestamp, node) is granted first"},
    {property::message_cost, "at most B messages are sent for each request"},
    {property::fence_order, "fence numbers rise from each entry to the next"},
}};

/// The built-in names, then the protocol's own.
[[nodiscard]] std::vector<std::string> property_names(const ProtocolDescriptor& protocol);

/// Why the property has no meaning for this protocol in this system, or nothing if it has one.
[[nodiscard]] std::optional<std::string> why_inapplicable(std::string_view name,
                                                          const ProtocolDescriptor& protocol,
                                                          const System& system);

}  // namespace ringcheck

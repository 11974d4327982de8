#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "properties/engine.hpp"
#include "properties/mutex/built_in.hpp"

// Lists the properties of one model.

namespace ringcheck {

/// The state graph has a bit for each.
inline constexpr std::size_t max_leads_to = 32;

/// Those of mutual exclusion if it is a lock, then its own, then the handler contract. `protocol`
/// must outlive them.
[[nodiscard]] std::vector<Property> properties_of(const ProtocolDescriptor& protocol);
/// The names of those that can be asked for.
[[nodiscard]] std::vector<std::string> property_names(const ProtocolDescriptor& protocol);
/// Requires: `properties_of(protocol)` has one of that name.
[[nodiscard]] Property property_named(std::string_view name, const ProtocolDescriptor& protocol);

/// The properties that an engine is to check: those of the task that apply and that it supports,
/// and with starvation, those that imply it. `why_unsupported` rules one out, which `result` then
/// records.
[[nodiscard]] std::vector<Property> properties_for(
    EngineId engine, const ProtocolDescriptor& protocol, const Task& task,
    const std::function<Property::Reason(const Property&)>& why_unsupported, EngineResult& result);

/// Throws `InputError` if the model has two parts of one name, or is past a limit.
void require_well_formed(const ProtocolDescriptor& protocol);

}  // namespace ringcheck

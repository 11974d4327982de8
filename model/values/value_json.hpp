#pragma once

#include <nlohmann/json_fwd.hpp>

#include <ringcheck/detail/value.hpp>

// Converts between `Value` and JSON, for the logs.

namespace ringcheck {

[[nodiscard]] nlohmann::json json_from(const detail::Value& value);
/// Throws `DecodeError` for fractions, binary data, and nesting deeper than 32.
[[nodiscard]] detail::Value value_from(const nlohmann::json& json);

}  // namespace ringcheck

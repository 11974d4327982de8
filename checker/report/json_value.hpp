#pragma once

#include <nlohmann/json.hpp>
#include <optional>

namespace ringcheck {

/// Its keys stay in the order in which they were added.
using Json = nlohmann::ordered_json;

template <class Value>
[[nodiscard]] Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace ringcheck

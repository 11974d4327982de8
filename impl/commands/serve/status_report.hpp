#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "impl/lock/runtime.hpp"

// What `ringcheck status` prints.

namespace ringcheck::run {

enum class StatusFormat : std::uint8_t { text, json, prometheus };

[[nodiscard]] std::optional<StatusFormat> status_format_named(std::string_view name);

/// With no line break at the end.
[[nodiscard]] std::string status_report(const LockStatus& status, StatusFormat format);

/// One line of text or JSON, for `ringcheck status NAME`.
[[nodiscard]] std::string holder_report(const std::string& name, const runtime::NameStatus& status,
                                        StatusFormat format);

/// What `StatusFormat::prometheus` says where no member answers.
[[nodiscard]] std::string metrics_of_absent_member();

}  // namespace ringcheck::run

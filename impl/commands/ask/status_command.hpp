#pragma once

#include <optional>
#include <string>

#include "impl/commands/serve/status_report.hpp"
#include "impl/lock/client/dialer.hpp"

// `ringcheck status`, and the questions that `ringcheck lock` shares with it.

namespace ringcheck::run {

/// How long a member may take over an answer that waits for no lock.
inline constexpr std::chrono::seconds answer_limit{5};

struct StatusPlan {
  ClientOptions members;
  std::string format = "text";  ///< One that `status_format_named` knows.
  std::optional<std::string> name;
  bool watches = false;
};

/// Returns its exit status, or throws `std::runtime_error`.
[[nodiscard]] int print_status(const StatusPlan& plan);

struct StatusAnswer {
  bool healthy = false;
  std::string problem;
  std::string report;
};

/// These throw `Unavailable` if the member does not answer.
[[nodiscard]] StatusAnswer ask_status(runtime::MemberLink& link, const std::string& format);
[[nodiscard]] runtime::NameStatus ask_holder(runtime::MemberLink& link, const std::string& name);

}  // namespace ringcheck::run

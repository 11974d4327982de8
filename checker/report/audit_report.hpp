#pragma once

#include <string>

#include "checker/audit/audit.hpp"

// What `ringcheck audit` prints: the report of a check, with excerpts of the logs in place of
// traces.

namespace ringcheck::audit {

/// One row for each event, with a lane for each node that takes part.
[[nodiscard]] std::string excerpt_text(const Excerpt& excerpt);
[[nodiscard]] std::string audit_text(const Audit& audit);
[[nodiscard]] std::string audit_json(const Audit& audit);

}  // namespace ringcheck::audit

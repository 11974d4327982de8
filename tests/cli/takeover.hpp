#pragma once

#include <string>

namespace ringcheck::cli_tests {

/// A trace in which the published coordinator lets two nodes in after a crash.
inline const std::string takeover = R"(ringcheck-trace 1
protocol coordinator-as-published
nodes 3
crashes 1
violates mutual-exclusion
request 1
deliver 1->0 REQUEST
deliver 0->1 GRANT
crash 0
notice 0 at 2
request 2
deliver 2->2 REQUEST
deliver 2->2 GRANT
end
)";

}  // namespace ringcheck::cli_tests

#pragma once

#include <gtest/gtest.h>
#include <algorithm>
#include <cstdlib>

#include "tests/cluster/harness/cluster.hpp"

// What the tests of the simulated cluster share.

namespace ringcheck::sim {

/// Makes runs repeat exactly, unless RC_PARAMS asks for other seeds or more of them.
inline void seed_rapidcheck() { setenv("RC_PARAMS", "seed=1", 0); }

/// Names a test whose parameter is an index into `protocols()`.
inline std::string protocol_name(const testing::TestParamInfo<std::size_t>& test) {
  std::string name = protocols()[test.param]->name;
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace ringcheck::sim

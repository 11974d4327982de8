#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/semantics/world.hpp"

/// The explorer's job done the obvious way, over whole worlds in ordered maps.
namespace ringcheck::naive {

struct Space {
  std::vector<std::uint64_t> states_by_depth;
  std::uint64_t transitions = 0;
  bool complete = false;
  bool cut = false;
  /// Whether some node can wait for ever on a fair cycle. Only for a complete space.
  bool starves = false;
  /// The model's own properties of liveness that some fair run violates. Likewise.
  std::set<std::string> not_live;
};

/// Goes to `depth`, or stops after the level that brings it past `enough` states.
[[nodiscard]] Space explore(const World& start, std::size_t depth, std::size_t enough);

struct Runs {
  std::size_t depth = 0;
  /// The length of the shortest run that breaks each property.
  std::map<std::string, std::size_t> shortest;
  unsigned worst_overtaking = 0;
};

/// Watches every run of up to `depth` steps, or of fewer if there are more than `enough`.
[[nodiscard]] Runs watch(const World& start, std::size_t depth, std::size_t enough);

}  // namespace ringcheck::naive

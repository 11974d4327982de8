#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <ringcheck/model.hpp>

#include "tests/explorer/explored.hpp"

// The shipped protocols as models, compiled once for all the tests.

namespace ringcheck::shipped {

[[nodiscard]] AnyModel ring();
[[nodiscard]] AnyModel ring_on_demand();
[[nodiscard]] AnyModel coordinator();
[[nodiscard]] AnyModel coordinator_ticking_on_every_message();

/// The three that people link.
[[nodiscard]] std::vector<AnyModel> all();
/// One of those, or a published variant.
[[nodiscard]] AnyModel named(std::string_view name);

/// The whole space, with every property that applies.
[[nodiscard]] Explored explored(const AnyModel& model, const System& system);
/// Throws if the search has no result for `property`.
[[nodiscard]] PropertyResult result_of(const Explored& search, std::string_view property);
/// The properties whose verdict is anything but `holds`.
[[nodiscard]] std::vector<std::string> not_holding(const Explored& search);

}  // namespace ringcheck::shipped

#pragma once

#include <cstddef>
#include <optional>
#include <ringcheck/detail/erased.hpp>
#include <string>

#include "model/semantics/system.hpp"

// The handler contract: what no handler may do. The checker reports a breach as a violation of
// `handler-contract`, and the lock stops on one.

namespace ringcheck {

/// One run of a handler that has returned.
struct HandlerRun {
  const detail::Input& input;
  Phase phase;  ///< The application's, after a request or release but before any entry.
  Standing standing_before;
  const detail::AnyNode& after;
  const detail::Reaction& reaction;
};

/// How the run broke the contract, as a clause, or an empty string. `nodes` counts spares too.
[[nodiscard]] std::string breach_of(const HandlerRun& run, std::size_t nodes);

/// What the model has beyond the handlers of a node and one first state, as a plural noun, if
/// anything. The lock does not run such a model, and some engines cannot check one.
[[nodiscard]] std::optional<std::string> parts_beyond_handlers(
    const detail::ProtocolDescriptor& protocol, const System& system = {});
/// Likewise for what only the explorer, the reduced search and random runs cover.
[[nodiscard]] std::optional<std::string> parts_for_plain_search(
    const detail::ProtocolDescriptor& protocol, const System& system);

}  // namespace ringcheck

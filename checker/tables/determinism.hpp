#pragma once

#include "model/semantics/process.hpp"

// What a protocol has to satisfy for a verdict on its tables to say anything about its code.
// Both throw `UnsoundProtocol`.

namespace ringcheck::explorer {

/// Runs a handler twice. One that reads a clock or a global would otherwise be tabulated as if it
/// did not.
[[nodiscard]] Outcome react_twice(const Process& before, const Input& input, const System& system,
                                  Fences fences);

/// A message that changes on the wire would make the lock run something that was never checked.
void check_wire_form(const ProtocolDescriptor& protocol, const AnyMessage& message,
                     std::size_t nodes);

}  // namespace ringcheck::explorer

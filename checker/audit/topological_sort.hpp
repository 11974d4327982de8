#pragma once

#include "checker/audit/causal_order.hpp"

// Puts the logged events in one order that respects their causes. It keeps each step together and
// puts off each entry until nothing else can happen, so every request waits as long as it can have.

namespace ringcheck::audit {

/// Fills in `schedule`, `position` and `false_down`.
///
/// Requires: `cause` is filled in.
/// Throws:   `InputError` if a message is received before it can have been sent.
void sort_topologically(const Logs& logs, CausalOrder& order);

}  // namespace ringcheck::audit

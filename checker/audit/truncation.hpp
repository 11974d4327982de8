#pragma once

#include "checker/audit/causal_order.hpp"

// What can still be said when rotation has deleted the start of some logs, each up to a different
// moment. A chain of causes that ran through a deleted event is broken, and the two holdings that
// it ordered would seem to overlap. So an event is *early* if it may have led to a deleted one, and
// holdings that end early are left out. Every chain from any other holding is whole.
//
// Without a message between them, even a node's last event is early. So a holding stays if the
// clocks say that it ended after all deleted events. If it then overlaps another, the verdict is
// unknown.

namespace ringcheck::audit {

/// Whether the send of `receipt`, which is not in the logs, can have been in a deleted file.
[[nodiscard]] bool send_was_deleted(const Logs& logs, const LogEvent& receipt);

/// Requires: all of `order` is filled in.
void drop_early_holdings(const Logs& logs, CausalOrder& order);

}  // namespace ringcheck::audit

#include "checker/audit/overtaking.hpp"

#include <fmt/format.h>
#include <algorithm>

namespace ringcheck::audit {

void OvertakingCounter::count(EventId request) {
  std::optional<CountedWait>& wait = waits_[logs_->events[request].node.index()];
  if (!wait) wait = CountedWait{request};
}

void OvertakingCounter::enter(EventId entry) {
  stop(logs_->events[entry].node);
  for (std::optional<CountedWait>& wait : waits_) {
    if (!wait || logs_->life_of(wait->request).generation != logs_->life_of(entry).generation)
      continue;
    worst_ = std::max(worst_, ++wait->overtaken);
    if (wait->overtaken <= bound_ || finding_) continue;
    finding_ =
        Finding{fmt::format("while the request of node {} at {} waits, the entry at {} is number "
                            "{} by others, and the bound is {}",
                            logs_->events[wait->request].node.index(), logs_->place(wait->request),
                            logs_->place(entry), wait->overtaken, bound_),
                {wait->request, entry}};
  }
}

OvertakingCounter count_from_requests(const Logs& logs, const CausalOrder& order,
                                      std::uint64_t bound) {
  OvertakingCounter overtaking{logs, bound};
  std::vector<Peer> running(logs.nodes.size());
  for (const EventId at : order.schedule) {
    const LogEvent& event = logs.events[at];
    running[event.node.index()] = logs.life_of(at).self;
    if (event.kind == EventKind::request) overtaking.count(at);
    if (event.kind == EventKind::enter && !event.named) overtaking.enter(at);
    if (event.kind == EventKind::begin || event.kind == EventKind::end) overtaking.stop(event.node);
    if (event.kind == EventKind::down && running[event.peer.node.index()] <= event.peer) {
      overtaking.stop(event.peer.node);
    }
  }
  return overtaking;
}

}  // namespace ringcheck::audit

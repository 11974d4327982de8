#include "impl/commands/control/grant.hpp"

#include <algorithm>

namespace ringcheck::run {

void Grant::ask_to_renew() {
  asked_at = lease_time();
  channel.send("renew");
}

// The time is counted from the asking, so the two ends may even be in different time namespaces.
bool Grant::take_renewal(const ControlMessage& answer) {
  if (answer.word != "left") return false;
  valid_until = std::max(valid_until, asked_at + Duration{answer.number()});
  return true;
}

}  // namespace ringcheck::run

#include "impl/commands/job/grant.hpp"

namespace ringcheck::run {

void Grant::attend() try {
  link.channel.advance();
  while (const std::optional<runtime::Line> line = link.channel.take()) {
    if (loss) continue;  // A later renewal is not for this lock.
    if (line->word() == "renewed") link.take_renewal(*line);
    if (line->word() == "lost" && line->id() == id) loss = line->text(2);
  }
  if (!loss && !link.channel.open()) loss = "the member has gone";
  if (!loss) link.renew_every(renewal_period(), lease_time());
} catch (const runtime::MalformedLine& error) {
  loss = error.what();
}

}  // namespace ringcheck::run

#include "impl/commands/job/grant.hpp"

namespace ringcheck::run {

void Grant::attend() try {
  link.channel.advance();
  while (const std::optional<runtime::Line> line = link.channel.take()) link.note(*line);
  if (!link.loss && !link.channel.open()) link.loss = "the member has gone";
  if (!link.loss) link.renew_every(renewal_period(), lease_time());
} catch (const runtime::MalformedLine& error) {
  link.loss = error.what();
}

}  // namespace ringcheck::run

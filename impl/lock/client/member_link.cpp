#include "impl/lock/client/member_link.hpp"

#include <algorithm>

namespace ringcheck::runtime {

void MemberLink::renew() {
  if (std::exchange(awaits_renewal, true)) return;
  renewal_asked_at = lease_time();
  channel.send("renew");
}

Time MemberLink::renew_every(Duration period, Time now) {
  if (now >= renewal_asked_at + period) renew();
  return awaits_renewal ? now + period : renewal_asked_at + period;
}

void MemberLink::note(const Line& line) {
  if (loss) return;
  if (line.word() == "error") throw MalformedLine(line.text(1));
  if (line.word() == "lost") loss = line.text(2);  // A member loses all of them together.
  if (line.word() != "renewed") return;
  if (!std::exchange(awaits_renewal, false)) throw MalformedLine("it renews unasked");
  refusals = line.time(1) > Duration{} ? 0 : refusals + 1;
  promise.extend(renewal_asked_at, line.time(1));
}

std::uint64_t MemberLink::take_grant(const Line& line, Time asked_at) {
  if (line.number(2) == 0) throw MalformedLine("it grants a fence of 0");
  promise.extend(asked_at, line.time(3));
  return line.number(2);
}

Time MemberLink::watch_member(Time now) {
  if (!remote) return never;  // The kernel tells of its end, and there is no other member.
  if (awaits_renewal && now >= renewal_asked_at + member_patience) {
    const std::size_t before = channel.unread();
    channel.advance();  // It may be this process that was held up.
    if (channel.unread() == before) channel.close("it does not answer");
    return now;
  }
  // A member gets a second chance, so that members which all cannot serve are gone through slowly.
  if (has_alternative && refusals > 1) channel.close("it cannot serve");
  const Duration second = std::chrono::seconds{1};
  const bool hurries = has_alternative && !serving();
  const Time next = renew_every(
      hurries ? std::clamp(lease / 4, second / 10, second) : std::max(lease, second), now);
  return awaits_renewal ? renewal_asked_at + member_patience : next;
}

std::optional<Line> MemberLink::await(RequestId request, Time deadline) {
  while (true) {
    std::optional<Line> line = channel.take();
    if (!line) line = channel.await(std::min(deadline, watch_member(lease_time())));
    if (line) note(*line);
    if (loss) channel.close(*loss);
    if (loss || (!line && (!channel.open() || lease_time() >= deadline))) return std::nullopt;
    if (line && line->word() != "renewed" && line->text(1) == field_of(request)) return line;
  }
}

}  // namespace ringcheck::runtime

#include "impl/lock/session/names_driver.hpp"

#include <algorithm>

#include <ringcheck/detail/assert.hpp>

namespace ringcheck::runtime {

void NamesDriver::follow(const detail::View& view) {
  if (std::exchange(followed_, view.epoch()) == view.epoch()) return;
  Names::Effects effects;
  context_.names.follow(self_, view.epoch(), view.ring(), effects);
  apply(std::move(effects));
}

void NamesDriver::deliver(Peer from, const Payload& payload) {
  Names::Effects effects;
  for (const NameMessage& message : *payload.names) context_.names.receive(from, message, effects);
  apply(std::move(effects), {.received = {{from, payload.id}}});
}

void NamesDriver::apply(Names::Effects effects, log::NamesRecord record) {
  RINGCHECK_ASSERT(context_.now < context_.lease.end());  // Lease rule 2.
  Output& out = context_.out;
  out.names_refused.insert(out.names_refused.end(), effects.refused.begin(), effects.refused.end());
  // The head checks the fences that it sends too, so that it alone lapses when they run out.
  const auto require_fit = [&](Fence fence) {
    if (context_.settings.fence.fits(context_.fences, fence)) return;
    context_.names.take_back(effects);
    throw FenceOverflow{fence.epoch()};
  };
  for (const auto& [to, message] : effects.sends) require_fit(message.fence);
  for (const auto& [name, fence] : effects.entered) {
    require_fit(fence);
    record.entered.push_back({name, context_.settings.fence.pack(context_.fences, fence)});
  }
  record.released = std::move(effects.released);
  for (auto& [to, message] : effects.sends) unsent_[to].push_back(std::move(message));
  for (auto& [to, messages] : unsent_) send(to, messages, record);
  std::erase_if(unsent_, [](const auto& it) { return it.second.empty(); });
  out.names_granted.insert(out.names_granted.end(), record.entered.begin(), record.entered.end());
  const bool eventful = record.received || !record.released.empty() || !record.entered.empty() ||
                        !record.sent.empty();
  if (context_.settings.keep_log && eventful) out.records.emplace_back(std::move(record));
}

// What has gathered for one node travels in as few frames as it can.
void NamesDriver::send(Peer to, std::deque<NameMessage>& messages, log::NamesRecord& record) {
  while (!messages.empty() && !context_.links.congested(to)) {
    const auto end = messages.begin() +
                     static_cast<std::ptrdiff_t>(std::min(messages.size(), Payload::max_batch));
    const auto batch = std::make_shared<const std::vector<NameMessage>>(
        std::make_move_iterator(messages.begin()), std::make_move_iterator(end));
    messages.erase(messages.begin(), end);
    const log::MessageId id = (*next_id_)++;
    if (context_.settings.keep_log) record.sent.push_back({to, id});
    context_.links.send(to, {.id = id, .names = batch}, context_.lease.silent(to, context_.now));
  }
}

}  // namespace ringcheck::runtime

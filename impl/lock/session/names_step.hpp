#pragma once

#include <algorithm>
#include <iterator>

#include <ringcheck/detail/assert.hpp>

#include "impl/lock/names/names_driver.hpp"
#include "impl/lock/session/context.hpp"

namespace ringcheck::runtime {

/// The host for one call of a `NamesDriver`. It turns effects into payloads, fences and a log
/// record.
class NamesStep final : public NamesHost {
 public:
  /// `next_id` is the session's counter of messages.
  NamesStep(const DriverContext& context, log::MessageId& next_id, log::NamesRecord record)
      : context_(context), next_id_(next_id), record_(std::move(record)) {}

  [[nodiscard]] Names& names() override { return context_.names; }

  /// Throws `FenceOverflow`.
  void accept(const Names::Effects& effects) override {
    RINGCHECK_ASSERT(instant_of(context_.now) < context_.lease.end());  // Lease rule 2.
    std::ranges::copy(effects.refused, std::back_inserter(context_.out.names_refused));
    // The head checks the fences that it sends too, so that it alone lapses when they run out.
    const auto require_fit = [&](Fence fence) {
      if (context_.settings.fence.fits(context_.fences, fence)) return;
      context_.names.take_back(effects);
      throw FenceOverflow{fence.epoch()};
    };
    for (const auto& [to, message] : effects.sends) require_fit(message.fence);
    for (const auto& [name, fence] : effects.entered) {
      require_fit(fence);
      record_.entered.push_back({name, context_.settings.fence.pack(context_.fences, fence)});
    }
    record_.released = effects.released;
  }

  [[nodiscard]] std::size_t room(Peer to) const override {
    return context_.links.congested(to) ? 0 : Payload::max_batch;
  }

  void send(Peer to, std::vector<NameMessage> batch) override {
    const log::MessageId id = next_id_++;
    if (context_.settings.keep_log) record_.sent.push_back({to, id});
    context_.links.send(
        to, {.id = id, .names = std::make_shared<const std::vector<NameMessage>>(std::move(batch))},
        context_.lease.silent(to, instant_of(context_.now)));
  }

  /// Hands out the grants and logs the step.
  void finish() && {
    std::ranges::copy(record_.entered, std::back_inserter(context_.out.names_granted));
    const bool eventful = record_.received || !record_.released.empty() ||
                          !record_.entered.empty() || !record_.sent.empty();
    if (context_.settings.keep_log && eventful)
      context_.out.records.emplace_back(std::move(record_));
  }

 private:
  const DriverContext& context_;
  log::MessageId& next_id_;
  log::NamesRecord record_;
};

}  // namespace ringcheck::runtime

#include "impl/lock/names/names_driver.hpp"

#include <algorithm>
#include <stdexcept>

namespace ringcheck::runtime {

void NamesDriver::follow(Peer self, Standing standing, RingView view, NamesHost& host) {
  if (standing != Standing::active || followed_ == view.epoch) return;
  if (followed_ > view.epoch || std::ranges::count(view.members, self) != 1) {
    throw std::invalid_argument(
        "while it is active, ring_view() must list it once and never lower the epoch");
  }
  followed_ = view.epoch;
  Names::Effects effects;
  host.names().follow(self, view.epoch, {view.members.begin(), view.members.end()}, effects);
  apply(std::move(effects), host);
}

void NamesDriver::deliver(Peer from, const std::vector<NameMessage>& batch, NamesHost& host) {
  Names::Effects effects;
  for (const NameMessage& message : batch) host.names().receive(from, message, effects);
  apply(std::move(effects), host);
}

void NamesDriver::apply(Names::Effects effects, NamesHost& host) {
  host.accept(effects);
  for (auto& [to, message] : effects.sends) unsent_[to].push_back(std::move(message));
  for (auto& [to, messages] : unsent_) {
    while (const std::size_t size = std::min(messages.size(), host.room(to))) {
      const auto end = messages.begin() + static_cast<std::ptrdiff_t>(size);
      host.send(to, {std::make_move_iterator(messages.begin()), std::make_move_iterator(end)});
      messages.erase(messages.begin(), end);
    }
  }
  std::erase_if(unsent_, [](const auto& it) { return it.second.empty(); });
}

}  // namespace ringcheck::runtime

#include <ringcheck/ring_on_demand.hpp>

#include "tests/mutants/black_box.hpp"
#include "tests/mutants/mutants.hpp"

namespace ringcheck::mutants {
namespace {

enum class OnDemandFlaw : std::uint8_t { duplicates, skips, forgets };

class FlawedOnDemand : public RingOnDemand {
 public:
  FlawedOnDemand(const Setup& setup, OnDemandFlaw flaw) : RingOnDemand(setup), flaw_(flaw) {}

  using RingOnDemand::receive;
  void receive(Peer from, const messages::RingRequest& body, Out& out) {
    const RingOnDemand before = *this;
    RingOnDemand::receive(from, body, out);
    const auto passed = first_sent<messages::Token>(out);
    if (flaw_ == OnDemandFlaw::duplicates && passed) RingOnDemand::receive(from, *passed, out);
    // A holder that has not passed the token on is inside.
    if (flaw_ == OnDemandFlaw::forgets && holds_token()) RingOnDemand::operator=(before);
  }

  void receive(Peer from, const messages::Token& body, Out& out) {
    const bool skips = flaw_ == OnDemandFlaw::skips && would_enter<RingOnDemand>(*this, from, body);
    if (skips) release(out);  // It withdraws its request for as long as the token is here.
    RingOnDemand::receive(from, body, out);
    if (skips) request(out);
  }

  auto operator<=>(const FlawedOnDemand&) const = default;

 private:
  OnDemandFlaw flaw_;
};

AnyModel on_demand(const char* name, OnDemandFlaw flaw) {
  return Model<FlawedOnDemand>{name, flaw};
}

}  // namespace

AnyModel on_demand_duplicator() {
  return on_demand("on-demand-duplicator", OnDemandFlaw::duplicates);
}
AnyModel on_demand_skipper() { return on_demand("on-demand-skipper", OnDemandFlaw::skips); }
AnyModel on_demand_forgetter() { return on_demand("on-demand-forgetter", OnDemandFlaw::forgets); }

}  // namespace ringcheck::mutants

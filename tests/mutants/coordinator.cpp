#include <ringcheck/coordinator.hpp>

#include "tests/mutants/black_box.hpp"
#include "tests/mutants/mutants.hpp"

namespace ringcheck::mutants {
namespace {

enum class CoordinatorFlaw : std::uint8_t {
  duplicates,
  duplicates_late,
  chatters,
  forgets_reports
};

class FlawedCoordinator : public Coordinator {
 public:
  FlawedCoordinator(const Setup& setup, CoordinatorFlaw flaw) : Coordinator(setup), flaw_(flaw) {}

  using Coordinator::receive;
  void receive(Peer from, const messages::Request& body, Out& out) {
    Coordinator::receive(from, body, out);
    const auto grant = first_sent<messages::Grant>(out);
    if (grant && (flaw_ == CoordinatorFlaw::duplicates ||
                  (flaw_ == CoordinatorFlaw::duplicates_late && grant->at.clock >= late_clock))) {
      Coordinator::receive(from, messages::Release{grant->fence, grant->at}, out);
    }
    chatter(from, body.at.epoch, out);
  }

  void receive(Peer from, const messages::Release& body, Out& out) {
    Coordinator::receive(from, body, out);
    chatter(from, body.at.epoch, out);
  }

  void receive(Peer from, messages::Ok body, Out& out) {
    if (flaw_ == CoordinatorFlaw::forgets_reports) body.request.reset();
    Coordinator::receive(from, body, out);
  }

  auto operator<=>(const FlawedCoordinator&) const = default;

 private:
  static constexpr Timestamp late_clock{150};

  void chatter(Peer to, Epoch epoch, Out& out) const {
    if (flaw_ != CoordinatorFlaw::chatters) return;
    out.send(to, messages::Wait{{epoch, shown_field<Timestamp>(*this)}});
  }

  CoordinatorFlaw flaw_;
};

AnyModel coordinator(const char* name, CoordinatorFlaw flaw) {
  return Model<FlawedCoordinator>{name, flaw};
}

}  // namespace

AnyModel coordinator_duplicator() {
  return coordinator("coordinator-duplicator", CoordinatorFlaw::duplicates);
}
AnyModel coordinator_late_duplicator() {
  return coordinator("coordinator-late-duplicator", CoordinatorFlaw::duplicates_late);
}
AnyModel coordinator_chatterer() {
  return coordinator("coordinator-chatterer", CoordinatorFlaw::chatters);
}
AnyModel coordinator_report_forgetter() {
  return coordinator("coordinator-report-forgetter", CoordinatorFlaw::forgets_reports);
}

}  // namespace ringcheck::mutants

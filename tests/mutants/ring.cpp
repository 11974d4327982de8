#include <ringcheck/ring.hpp>

#include "tests/mutants/black_box.hpp"
#include "tests/mutants/mutants.hpp"

namespace ringcheck::mutants {
namespace {

enum class RingFlaw : std::uint8_t {
  duplicates,
  duplicates_late,
  skips,
  skips_once,
  loses,
  dawdles,
  reuses_fences,
  omits_fences,
  intrudes,
};

class FlawedRing : public Ring {
 public:
  FlawedRing(const Setup& setup, RingFlaw flaw) : Ring(setup), self_(setup.self), flaw_(flaw) {}

  void release(Out& out) {
    Out lost;
    Ring::release(flaw_ == RingFlaw::loses ? lost : out);
    if (flaw_ == RingFlaw::duplicates_late && count_ < late_entry) ++count_;
    const auto passed = first_sent<messages::Token>(out);
    if (passed && (flaw_ == RingFlaw::duplicates || count_ == late_entry)) {
      Ring::receive(self_, *passed, out);
    }
  }

  void timer(Out& out) {
    if (flaw_ == RingFlaw::dawdles && ++count_ < 3) return;
    if (flaw_ == RingFlaw::dawdles) count_ = 0;
    Ring::timer(out);
  }

  using Ring::receive;
  void receive(Peer from, messages::Token token, Out& out) {
    if (flaw_ == RingFlaw::reuses_fences) token.fence = Fence{token.fence.epoch()};
    if (flaw_ == RingFlaw::intrudes) Ring::request(out);
    const bool enters = would_enter<Ring>(*this, from, token);
    if (enters && flaw_ == RingFlaw::omits_fences && from.node == NodeId{0}) {
      Out fenced;
      Ring::receive(from, token, fenced);
      return out.enter();
    }
    if (!enters || !skips_now()) return Ring::receive(from, token, out);
    // It withdraws its request for as long as the token is here.
    Ring::release(out);
    Ring::receive(from, token, out);
    Ring::timer(out);
    Ring::request(out);
  }

  static constexpr std::string_view ringcheck_names() {
    return "token, standing, view, missing, holder, count";
  }
  [[nodiscard]] auto ringcheck_fields() const {
    return std::tuple_cat(Ring::ringcheck_fields(), std::tie(count_));
  }
  auto operator<=>(const FlawedRing&) const = default;

 private:
  static constexpr unsigned late_entry = 100;

  bool skips_now() {
    if (self_.node != NodeId{1}) return false;
    if (flaw_ != RingFlaw::skips_once) return flaw_ == RingFlaw::skips;
    count_ = 1 - count_;
    return count_ == 1;
  }

  Peer self_;
  RingFlaw flaw_;
  unsigned count_ = 0;  ///< Of entries, timer firings or skips, as the flaw needs.
};

AnyModel ring(const char* name, RingFlaw flaw) { return Model<FlawedRing>{name, flaw}; }

}  // namespace

AnyModel ring_duplicator() { return ring("ring-duplicator", RingFlaw::duplicates); }
AnyModel ring_late_duplicator() { return ring("ring-late-duplicator", RingFlaw::duplicates_late); }
AnyModel ring_skipper() { return ring("ring-skipper", RingFlaw::skips); }
AnyModel ring_skipper_once() { return ring("ring-skipper-once", RingFlaw::skips_once); }
AnyModel ring_loser() { return ring("ring-loser", RingFlaw::loses); }
AnyModel ring_dawdler() { return ring("ring-dawdler", RingFlaw::dawdles); }
AnyModel ring_fence_reuser() { return ring("ring-fence-reuser", RingFlaw::reuses_fences); }
AnyModel ring_fence_omitter() { return ring("ring-fence-omitter", RingFlaw::omits_fences); }
AnyModel ring_intruder() { return ring("ring-intruder", RingFlaw::intrudes); }

}  // namespace ringcheck::mutants

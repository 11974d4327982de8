#include <algorithm>
#include <stdexcept>
#include <variant>
#include <vector>

#include "tests/smt/subjects.hpp"

namespace ringcheck::smt::subjects {
namespace {

struct Ask {
  Timestamp at;
  auto operator<=>(const Ask&) const = default;
  RINGCHECK_FIELDS(at)
};
struct Lend {
  static constexpr bool carries_token = true;
  auto operator<=>(const Lend&) const = default;
};
struct Return {
  static constexpr bool carries_token = true;
  auto operator<=>(const Return&) const = default;
};

/// A count that the node's comparison cannot see.
struct Uncompared {
  unsigned value = 0;
  std::strong_ordering operator<=>(const Uncompared&) const { return std::strong_ordering::equal; }
  bool operator==(const Uncompared&) const { return true; }
  RINGCHECK_FIELDS(value)
};

unsigned loans_of_all_lenders = 0;

/// Node 0 lends the token to the oldest request. It sorts its queue, as many would.
class Lender {
 public:
  using Message = std::variant<Ask, Lend, Return>;
  using Out = Effects<Message>;

  Lender(const Setup& setup, Quirk quirk) : quirk_(quirk), free_(setup.first()) {}

  void start(Out& out) const {
    if (quirk_ == Quirk::starts_with_two && free_) out.send(bank, Return{});
  }
  void request(Out& out) {
    clock_ = clock_.ticked();
    out.send(bank, Ask{clock_});
  }
  void release(Out& out) {
    inside_ = false;
    out.send(bank, Return{});
  }

  void receive(NodeId from, const Ask& ask, Out& out) {
    if (quirk_ == Quirk::ticks_in_a_loop) {
      while (clock_ < ask.at) clock_ = clock_.ticked();
    }
    clock_ = clock_.merged(ask.at);
    std::erase_if(queue_, [&](const Ticket& ticket) { return ticket.node == from; });
    queue_.push_back({ask.at, from});
    std::ranges::sort(queue_);
    lend(out);
  }
  // On a row of no run, this enters with no request waiting.
  void receive(NodeId /*from*/, const Lend& /*lend*/, Out& out) {
    inside_ = true;
    out.enter();
  }
  void receive(NodeId /*from*/, const Return& /*token*/, Out& out) {
    if (quirk_ == Quirk::throws_at_spare_token && free_) throw std::logic_error("a second token");
    free_ = true;
    lend(out);
  }

  [[nodiscard]] bool timer_armed() const {
    return quirk_ == Quirk::duplicates_by_late_timer && clock_ > late;
  }
  void timer(Out& /*out*/) { free_ = true; }

  [[nodiscard]] bool holds_token() const { return free_ || inside_; }
  [[nodiscard]] bool gains_token(Peer /*from*/, const Message& message) const {
    return !std::holds_alternative<Ask>(message) ||
           (quirk_ == Quirk::takes_request_for_token_when_late && clock_ > late);
  }
  [[nodiscard]] bool within_bound() const { return loans_ < 2; }
  auto operator<=>(const Lender&) const = default;

 private:
  static constexpr NodeId bank{0};
  static constexpr Timestamp late{1'000'000};

  void lend(Out& out) {
    if (!free_ || queue_.empty()) return;
    out.send(queue_.front().node, Lend{});
    queue_.erase(queue_.begin());
    free_ = keeps_a_copy();
  }

  bool keeps_a_copy() {
    switch (quirk_) {
      case Quirk::reads_timestamp:
        return clock_.value() == 1 && clock_.value() == 2;
      case Quirk::compares_fences:
        return Fence{}.next() < Fence{};
      case Quirk::duplicates_past_its_bound:
        loans_ = std::min(loans_ + 1, 3U);
        return loans_ == 3;
      case Quirk::duplicates_at_one_clock_value:
        return clock_ == late;
      case Quirk::duplicates_by_uncompared_count:
        return ++uncompared_.value == 100;
      case Quirk::duplicates_by_global_count:
        return ++loans_of_all_lenders > 1'000;
      default:
        return false;
    }
  }

  Quirk quirk_;
  bool free_;
  bool inside_ = false;
  unsigned loans_ = 0;
  Uncompared uncompared_;
  Timestamp clock_;
  std::vector<Ticket> queue_;
  RINGCHECK_FIELDS(free_, inside_, loans_, uncompared_, clock_, queue_)
};

}  // namespace

ProtocolDescriptor lender(Quirk quirk) {
  loans_of_all_lenders = 0;
  return Model<Lender>{"lender", quirk}.descriptor();
}

}  // namespace ringcheck::smt::subjects

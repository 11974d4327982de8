// The alternating bit protocol (Bartlett, Scantlebury and Wilkinson, 1969), on links that lose any
// number of messages. Each item has to arrive once, in order, and in the end.
//
//     alternating-bit            passes
//     alternating-bit --bug 1    the receiver does not acknowledge a repeat, so one lost Ack stops
//     it

#include <ringcheck/checker.hpp>

namespace {

using ringcheck::NodeId;

struct Data {
  bool bit;
  int item;
  auto operator<=>(const Data&) const = default;
  RINGCHECK_FIELDS(bit, item)
};
struct Ack {
  bool bit;
  auto operator<=>(const Ack&) const = default;
  RINGCHECK_FIELDS(bit)
};
using Packet = std::variant<Data, Ack>;
using Out = ringcheck::Effects<Packet>;

constexpr NodeId sender_id{0};
constexpr NodeId receiver_id{1};

struct Settings {
  int items;
  bool acknowledges_repeats;
};

struct Sender {
  using Message = Packet;
  Sender(const ringcheck::Setup& /*setup*/, Settings settings) : items(settings.items) {}

  [[nodiscard]] bool timer_armed() const { return acknowledged < items; }
  void timer(Out& out) const { out.send(receiver_id, Data{bit, acknowledged}); }
  void receive(NodeId /*from*/, const Ack& ack, Out& /*out*/) {
    if (ack.bit != bit) return;
    bit = !bit;
    ++acknowledged;
  }
  auto operator<=>(const Sender&) const = default;

  int items;
  int acknowledged = 0;
  bool bit = false;
  RINGCHECK_FIELDS(acknowledged, bit)
};

struct Delivered {
  int item;
  auto operator<=>(const Delivered&) const = default;
  RINGCHECK_FIELDS(item)
};

struct Receiver {
  using Message = Packet;
  Receiver(const ringcheck::Setup& /*setup*/, Settings settings)
      : acknowledges_repeats(settings.acknowledges_repeats) {}

  void receive(NodeId from, const Data& data, Out& out) {
    if (data.bit == expected) {
      ringcheck::emit(Delivered{data.item});
      expected = !expected;
    } else if (!acknowledges_repeats) {
      return;
    }
    out.send(from, Ack{data.bit});
  }
  auto operator<=>(const Receiver&) const = default;

  bool acknowledges_repeats;
  bool expected = false;
  RINGCHECK_FIELDS(expected)
};

/// Counts the items that the receiver hands to its application.
struct InOrder {
  using Event = std::variant<Delivered>;
  void observe(NodeId /*node*/, const Delivered& event) {
    if (event.item == delivered)
      ++delivered;
    else
      misplaced = event.item;
  }
  [[nodiscard]] std::optional<std::string> why_wrong() const {
    if (!misplaced) return std::nullopt;
    return "item " + std::to_string(*misplaced) + " is delivered out of turn";
  }
  auto operator<=>(const InOrder&) const = default;

  int delivered = 0;
  std::optional<int> misplaced;
  RINGCHECK_FIELDS(delivered, misplaced)
};

ringcheck::AnyModel make_model(const ringcheck::OptionValues& values) {
  using Link = ringcheck::Roles<Sender, Receiver>;
  const int items = values.at("items");
  ringcheck::Model<Link> model{"alternating-bit", Settings{items, values.at("bug") == 0}};
  model.role<Sender>("sender", 1).role<Receiver>("receiver", 1).defaults({.links = "lossy"});
  model.monitor("in-order", InOrder{});
  model.eventually("all-delivered", [items](const ringcheck::Snapshot<Link>& all) {
    const auto* sender = all.node<Sender>(sender_id);
    return sender != nullptr && sender->acknowledged == items &&
           all.monitor<InOrder>().delivered == items;
  });
  return model;
}

}  // namespace

int main(int argc, char** argv) {
  return ringcheck::checker_main(
      argc, argv,
      {{"items", "Items to send", 4, 1, 1'000}, {"bug", "1 acknowledges no repeat", 0, 0, 1}},
      make_model);
}

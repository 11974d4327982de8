#include <memory>

#include "tests/explorer/random_cases.hpp"

// Random protocols with choices, roles, monitors, strong fairness and nodes that cannot be copied.

namespace ringcheck {
namespace {

struct Signal {
  unsigned value;
  auto operator<=>(const Signal&) const = default;
  RINGCHECK_FIELDS(value)
};

/// Its state depends on the order of the events, and on who emitted them.
struct Listener {
  using Event = std::variant<Signal>;
  void observe(NodeId node, const Signal& signal) {
    heard = static_cast<unsigned>(Erratic::hash(heard, 2 * node.index() + signal.value) % 3);
  }
  auto operator<=>(const Listener&) const = default;
  unsigned heard = 0;
};

struct Fickle : Erratic {
  using Erratic::Erratic;
  void receive(Peer from, const Note& note, Out& out) {
    Erratic::receive(from, note, out);
    vary(50, out);
  }
  void work(int job, Out& out) {
    Erratic::work(job, out);
    vary(51, out);
  }
  void start(Out& out) {
    Erratic::start(out);
    if (roll(52) % 4 == 0) emit(Signal{1});
  }
  /// The number of choices depends on the first of them.
  void vary(unsigned input, Out& out) {
    if (roll(input) % 3 == 0 && choose(2) == 1) act(60 + (roll(53) % 2 == 0 ? choose(3) : 0), out);
    if (roll(input + 4) % 3 == 0) emit(Signal{mood % 2});
    // Links stay short only if they are lossy.
    if (resends && roll(56) % 2 == 0 && out.sends().empty())
      out.send(NodeId{roll(57) % nodes}, Note{mood == 1});
  }
  auto operator<=>(const Fickle&) const = default;

  bool resends = seed % 2 == 1;
};

/// The same behind a pointer.
class Boxed {
 public:
  using Message = Fickle::Message;
  Boxed(const Setup& setup, std::uint32_t seed) : inner_(std::make_unique<Fickle>(setup, seed)) {}
  void start(Fickle::Out& out) {
    change([&] { inner_->start(out); });
  }
  void receive(Peer from, const Fickle::Note& note, Fickle::Out& out) {
    change([&] { inner_->receive(from, note, out); });
  }
  [[nodiscard]] std::vector<int> jobs() const { return checked_state().jobs(); }
  void work(int job, Fickle::Out& out) {
    change([&] { inner_->work(job, out); });
  }
  [[nodiscard]] Fickle checked_state() const {
    Fickle state = *inner_;
    state.memory = memory;
    return state;
  }

  bool memory = false;  ///< It is out here so that it can be durable.

 private:
  template <class Handler>
  void change(const Handler& handler) {
    inner_->memory = memory;
    handler();
    memory = inner_->memory;
  }
  std::unique_ptr<Fickle> inner_;
};

/// Requires: `nodes` is at least 2, and an odd `seed` is checked on lossy links.
template <class P>
AnyModel varied_model(std::uint32_t seed, std::size_t nodes) {
  const auto dice = [seed](std::uint64_t which) { return Erratic::hash(seed, 3000 + which); };
  using All = const Snapshot<P>&;
  constexpr bool with_roles = detail::has_roles<P>;
  Model<P> model{"varied", seed};
  if constexpr (with_roles) {
    model.template role<Boxed>("boxed", 1).template role<Fickle>("plain", nodes - 1);
    if (dice(0) % 2 == 0) model.template only_crashing<Boxed>();
    model.durable(&Boxed::memory).fair_action("labour", &Boxed::jobs, &Boxed::work);
  }
  model.action("idle", &Fickle::may_idle, &Fickle::idle);
  if (dice(1) % 4 == 0)
    model.fair_action("work", &Fickle::jobs, &Fickle::work);
  else
    model.strongly_fair_action("work", &Fickle::jobs, &Fickle::work);
  const bool listens = dice(2) % 3 > 0;
  if (listens) model.monitor(Listener{});

  const auto one_in = [&](std::uint64_t odds, std::uint64_t which) {
    return [key = dice(which), odds, listens](All all) {
      std::uint64_t hash = Erratic::hash(key, listens ? all.template monitor<Listener>().heard : 0);
      for (const NodeId id : all.nodes()) {
        if constexpr (with_roles) {
          if (const auto* node = all.template node<Fickle>(id))
            hash = Erratic::hash(hash, node->mood);
          if (const auto* node = all.template durable<Boxed>(id))
            hash = Erratic::hash(hash, node->checked_state().mood);
        } else if (const auto* node = all.node(id)) {
          hash = Erratic::hash(hash, node->mood);
        }
      }
      return hash % odds == 0;
    };
  };
  const auto label = [&](std::uint64_t which, std::uint64_t odds) {
    return [key = dice(which), odds](const Fickle& node) { return node.roll(key) % odds != 0; };
  };
  const auto count =
      count_nodes(label(3, 2), [](std::size_t sum, std::size_t all) { return sum == all; });
  return model.invariant("invariant", [rare = one_in(30, 4)](All all) { return !rare(all); })
      .invariant("of-every-node", every_node(label(5, 8)))
      .pairwise_invariant("pairwise",
                          [key = dice(6)](const Fickle& one, const Fickle& other) {
                            return one.roll(key + other.mood) % 20 != 0;
                          })
      .step_invariant("step", [from = one_in(5, 7), to = one_in(5, 8)](
                                  All before, All after) { return !from(before) || !to(after); })
      .eventually("eventually", one_in(2, 9))
      .leads_to("leads-to", one_in(4, 10), one_in(2, 11))
      .eventually("eventually-counted", count)
      .leads_to("leads-to-every-node", count, every_node(label(12, 4)));
}

/// One node that walks a random graph, whose edges are its actions.
struct Walker {
  using Message = std::variant<Erratic::Note>;
  Walker(const Setup& /*setup*/, std::uint32_t its_seed) : seed(its_seed) {}
  static void receive(NodeId /*from*/, const Erratic::Note& /*note*/, Erratic::Out& /*out*/) {}
  [[nodiscard]] std::uint64_t roll(std::uint64_t input) const {
    return Erratic::hash(seed, 8 * input + place);
  }
  auto operator<=>(const Walker&) const = default;
  std::uint32_t seed;
  std::uint64_t place = 0;
};

}  // namespace

Case any_walk() {
  Model<Walker> model{"walk", pick(0, 1'000'000)};
  for (std::uint64_t edge = 0; edge < 7; ++edge) {
    const auto guard = [edge](const Walker& it) { return it.roll(edge) % (edge < 3 ? 2 : 4) == 0; };
    const auto go = [edge](Walker& it, Erratic::Out& /*out*/) {
      it.place = it.roll(10 + edge) % 8;
    };
    const std::string name = std::to_string(edge);
    edge < 2   ? model.action(name, guard, go)
    : edge < 3 ? model.fair_action(name, guard, go)
               : model.strongly_fair_action(name, guard, go);
  }
  const auto one_in = [](std::uint64_t odds, std::uint64_t which) {
    return every_node([=](const Walker& it) { return it.roll(20 + which) % odds == 0; });
  };
  model.eventually("eventually", one_in(4, 0)).leads_to("leads-to", one_in(2, 1), one_in(4, 2));
  model.eventually("eventually-counted", one_in(6, 3))
      .leads_to("leads-to-every-node", one_in(2, 4), one_in(6, 5));
  return {model, {.nodes = 1}};
}

Case any_varied_case() {
  System system{.nodes = rarely() ? 3U : 2U};
  system.faults.crashes = rarely() ? 1 : 0;
  system.faults.restarts = pick(0, system.faults.crashes);
  const unsigned links = pick(0, 5);
  system.reorder = links == 0;
  system.persistent = links == 1;
  system.capacity = links > 3 ? 2 : 0;
  const unsigned seed = 2 * pick(0, 1'000'000) + (system.lossy() ? pick(0, 1) : 0);
  return {pick(0, 1) == 0 ? varied_model<Fickle>(seed, system.nodes)
                          : varied_model<Roles<Fickle, Boxed>>(seed, system.nodes),
          system};
}

}  // namespace ringcheck

#include "properties/smt/samples.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <tuple>

#include "properties/smt/numbering.hpp"

namespace ringcheck::smt {
namespace {

enum class Aim : bool { new_rows, anything };

class Picker {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run has to pick the same samples.
  Picker(World start, std::size_t length) : start_(std::move(start)), length_(length) {}

  Samples pick(std::size_t count, const Cutoff& cutoff) && {
    const auto fill = [&](std::size_t target, Aim aim) {
      for (std::size_t tries = 0; tries < count && runs_.size() < target; ++tries) {
        cutoff.poll();
        const std::size_t known = rows_.size();
        std::vector<Step> run = walk(aim);
        if (aim == Aim::anything || rows_.size() > known) keep(std::move(run));
      }
    };
    fill(count / 2, Aim::new_rows);
    fill(count, Aim::anything);
    return {std::move(runs_), rows_.size()};
  }

 private:
  /// A node, its state, the kind of step, and the envelope if there is one.
  using HandlerRow = std::tuple<NodeId, std::size_t, StepKind, std::size_t>;
  struct Offer {
    Step step;
    HandlerRow row;
  };

  /// Uniform choices would nearly always have every node waiting. The longest waits need requests
  /// that come late, or one node that lags, so each walk has paces of its own.
  struct Paces {
    std::array<std::uint64_t, step_kinds> of_kind{};
    std::vector<std::uint64_t> of_node;
  };

  // The standard fixes what this engine yields, but not what its distributions do.
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  Paces draw_paces() {
    Paces paces{{}, std::vector<std::uint64_t>(start_.nodes().size())};
    for (std::uint64_t& pace : paces.of_kind) pace = paces.of_node.size() << below(3);
    paces.of_kind[static_cast<std::size_t>(StepKind::request)] = std::uint64_t{1} << below(6);
    for (std::uint64_t& pace : paces.of_node) pace = std::uint64_t{1} << below(4);
    return paces;
  }

  std::vector<Offer> offers_at(const World& world, NodeId node) {
    const std::size_t state = states_.number(world.process(node));
    std::vector<Offer> offers;
    for (const Step& step : world.steps_at(node)) {
      const std::size_t envelope =
          step.kind == StepKind::deliver ? letters_.number(world.envelope(step)) : 0;
      offers.push_back({step, {node, state, step.kind, envelope}});
    }
    return offers;
  }

  std::optional<Offer> choose(const std::vector<std::vector<Offer>>& by_node, const Paces& paces,
                              Aim aim) {
    constexpr std::uint64_t lure_of_a_new_row = 64;
    std::optional<Offer> chosen;
    std::uint64_t total = 0;
    for (const std::vector<Offer>& offers : by_node) {
      for (const Offer& offer : offers) {
        std::uint64_t weight = paces.of_kind.at(static_cast<std::size_t>(offer.step.kind)) *
                               paces.of_node[offer.step.node.index()];
        if (aim == Aim::new_rows && !rows_.contains(offer.row)) weight *= lure_of_a_new_row;
        total += weight;
        if (below(total) < weight) chosen = offer;
      }
    }
    return chosen;
  }

  std::vector<Step> walk(Aim aim) {
    const Paces paces = draw_paces();
    World world = start_;
    std::vector<std::vector<Offer>> by_node;
    for (const NodeId node : world.nodes()) by_node.push_back(offers_at(world, node));

    std::vector<Step> steps;
    while (steps.size() < length_) {
      const std::optional<Offer> offer = choose(by_node, paces, aim);
      if (!offer) break;
      const NodeId node = offer->step.node;
      const std::optional<Event> event = world.apply(offer->step);
      if (!event) {
        std::erase_if(by_node[node.index()], [&](auto& it) { return it.step == offer->step; });
        continue;
      }
      steps.push_back(offer->step);
      rows_.insert(offer->row);
      by_node[node.index()] = offers_at(world, node);
      for (const Outgoing& send : event->reaction.sends) {
        by_node[send.to.index()] = offers_at(world, send.to);
      }
    }
    return steps;
  }

  void keep(std::vector<Step> run) {
    std::vector<Step> by_node = run;
    std::ranges::stable_sort(by_node, {}, &Step::node);
    if (kept_.insert(std::move(by_node)).second) runs_.push_back(std::move(run));
  }

  World start_;
  std::size_t length_;
  std::mt19937_64 random_;
  Numbering<Process> states_;
  Numbering<Envelope> letters_;
  std::set<HandlerRow> rows_;
  std::set<std::vector<Step>> kept_;
  std::vector<std::vector<Step>> runs_;
};

}  // namespace

Samples pick_runs(const ProtocolDescriptor& protocol, const System& system, std::size_t count,
                  std::size_t length, const Cutoff& cutoff) {
  try {
    return Picker{World{protocol, system, Fences::hidden}, length}.pick(count, cutoff);
  } catch (const AbstractionObserved&) {
    return Picker{World{protocol, system, Fences::counted}, length}.pick(count, cutoff);
  }
}

}  // namespace ringcheck::smt

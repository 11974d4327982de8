// The reduced search against the explorer, on random protocols. The same comparison has to catch
// each fault that plant.cmake puts into a copy of it.

#include <fmt/format.h>
#include <map>
#include <set>
#include <typeindex>

#include "checker/reduced/reduced_engine.hpp"
#include "properties/runs/validation.hpp"
#include "tests/explorer/random_cases.hpp"
#include "tests/reduced/alike.hpp"
#include "tests/reduced/planted.hpp"

namespace ringcheck {
namespace {

#ifdef NDEBUG
constexpr int cases = 300;
#else
constexpr int cases = 30;
#endif
constexpr std::uint64_t most_states = 4'000;

/// The reduced search, with or without its try on persistent links.
using MakeEngine = std::function<Engine(bool covering)>;

/// What the explorer finds in one case, and how another engine differs from that.
class Comparison {
 public:
  /// Nothing if the space is too large.
  static std::optional<Comparison> of(const Case& drawn) {
    Comparison plain{drawn};
    for (std::size_t depth = 4; depth < 100; depth += 1 + depth / 4) {
      const EngineResult found =
          Explorer{}(drawn.model.descriptor(),
                     {.system = drawn.system, .depth = depth, .properties = {"handler-contract"}});
      if (found.exploration.value().states > most_states) break;
      if (found.exploration.value().complete()) return std::move(plain).explored();
    }
    return std::nullopt;
  }

  /// Empty if there is none.
  std::string difference(const MakeEngine& make, std::map<std::string, int>& seen) {
    for (const bool covering : {false, true}) {
      if (!covering && case_.system.lossy()) continue;
      std::string found = difference_in_tuples(make(covering), covering, seen);
      if (found.empty()) found = difference_in_findings(make(covering), seen);
      if (!found.empty()) return found + (covering ? ", with covering" : "");
    }
    return {};
  }

 private:
  using Tuple = std::vector<std::size_t>;
  struct ByValue {
    static std::type_index type_of(const AnyNode& node) { return typeid(node); }
    bool operator()(const detail::NodePtr& left, const detail::NodePtr& right) const {
      const std::type_index one = type_of(*left);
      const std::type_index other = type_of(*right);
      return one != other ? one < other : std::is_lt(left->compare(*right));
    }
  };

  explicit Comparison(Case drawn) : case_(std::move(drawn)) {}

  Comparison explored() && {
    std::ignore = asking(Explorer{}, [&](const Tuple& tuple) {
      tuples_.insert(tuple);
      return true;
    });
    Task task{.system = case_.system};
    for (const Property& it : properties_of(case_.model.descriptor())) {
      if (it.tests_states() || it.kind == Property::Kind::contract)
        task.properties.push_back(it.name);
    }
    plain_ = Explorer{}(case_.model.descriptor(), task);
    return std::move(*this);
  }

  /// Checks one invariant, which sees every tuple of node states that the engine takes as reached.
  EngineResult asking(const Engine& engine, const std::function<bool(const Tuple&)>& test) {
    ProtocolDescriptor protocol = case_.model.descriptor();
    const auto of_state = [&](ClusterView all) {
      Tuple tuple;
      for (const NodeView& view : all) {
        tuple.push_back(2 * static_cast<std::size_t>(view.phase) + (view.node != nullptr ? 1 : 0));
        if (view.durable() == nullptr) continue;
        const detail::NodePtr borrowed{detail::NodePtr{}, view.durable()};
        if (!ids_.contains(borrowed)) ids_.emplace(borrowed->clone(), ids_.size() + 10);
        tuple.push_back(ids_.at(borrowed));
      }
      for (const detail::MonitorPtr& monitor : all.front().history != nullptr
                                                   ? all.front().history->monitors
                                                   : std::vector<detail::MonitorPtr>{}) {
        const auto is_same = [&](const auto& it) { return std::is_eq(it->compare(*monitor)); };
        if (std::ranges::none_of(monitors_, is_same)) monitors_.push_back(monitor);
        tuple.push_back(
            static_cast<std::size_t>(std::ranges::find_if(monitors_, is_same) - monitors_.begin()));
      }
      return test(tuple) ? detail::WhyFalse{} : detail::WhyFalse{""};
    };
    protocol.conditions = {{"tuples", detail::Condition::Kind::invariant, {of_state}}};
    return engine(protocol, {.system = case_.system, .properties = {"tuples"}});
  }

  std::string difference_in_tuples(const Engine& engine, bool covering,
                                   std::map<std::string, int>& seen) {
    std::set<Tuple> reached;
    const EngineResult found = asking(engine, [&](const Tuple& tuple) {
      reached.insert(tuple);
      return covering || tuples_.contains(tuple);
    });
    const Evidence& evidence = *found.about("tuples");
    if (evidence.finding != Finding::nothing) {
      const bool declined = evidence.note.find("reordered") != std::string::npos;
      return declined || bound_reads_links() ? "" : "tuples: " + evidence.note;
    }
    if (!std::ranges::includes(reached, tuples_)) return "it misses a tuple";
    ++seen[found.reduction.value().covers_links ? "covered" : "tuples"];
    const std::vector<NodeSet>& classes = found.reduction.value().interchangeable;
    if (!classes.empty())
      ++seen[classes[0].size() == case_.system.nodes ? "all alike" : "some alike"];
    return {};
  }

  std::string difference_in_findings(const Engine& engine, std::map<std::string, int>& seen) const {
    const ProtocolDescriptor& protocol = case_.model.descriptor();
    const EngineResult found = engine(protocol, {.system = case_.system, .lockstep_steps = 30});
    if (found.discrepancy) return *found.discrepancy;
    for (const Evidence& expected : plain_.evidence) {
      const Evidence& actual = *found.about(expected.name);
      if (actual.finding == Finding::unsupported && actual.note.starts_with("it reads links")) {
        ++seen["reads links"];
        if (expected.name != "pairwise" && expected.name != "whole") continue;
      }
      if (actual.finding == Finding::no_answer &&
          (bound_reads_links() || case_.system.lossy() ||
           actual.note.find("reordered") != std::string::npos)) {
        continue;
      }
      if (actual.finding != expected.finding)
        return fmt::format("{}: '{}', not '{}'", expected.name, actual.note, expected.note);
      if (!actual.trace) continue;
      ++seen["violations"];
      const Validation replayed = validate_trace(protocol, *actual.trace);
      if (actual.trace->system != case_.system || replayed.stuck_at ||
          replayed.violation(actual.name) == nullptr) {
        return actual.name + " does not replay";
      }
    }
    return {};
  }

  [[nodiscard]] bool bound_reads_links() const {
    return case_.model.name() == "erratic" && case_.model.descriptor().state_bound;
  }

  Case case_;
  std::map<detail::NodePtr, std::size_t, ByValue> ids_;
  std::vector<detail::MonitorPtr> monitors_;
  std::set<Tuple> tuples_;
  EngineResult plain_;
};

Case alike_case(std::uint32_t seed) {
  const auto dice = [seed](std::uint64_t which, unsigned sides) {
    return static_cast<unsigned>(Erratic::hash(seed, 2000 + which) % sides);
  };
  System system{.nodes = 2 + dice(0, 2), .persistent = dice(1, 2) == 0};
  system.faults.crashes = dice(2, 2);
  system.faults.restarts = dice(3, 4) > 0 ? system.faults.crashes : 0;
  system.faults.false_suspicions = dice(4, 8) == 0 ? 1 : 0;
  if (!system.persistent) {
    system.reorder = dice(5, 4) == 0;
    system.faults.drops = dice(6, 4) == 0 ? 1 : 0;
    system.faults.duplicates = dice(7, 4) == 0 ? 1 : 0;
  }
  return {alike_model(seed, system.persistent && dice(8, 3) > 0), system};
}

void expect_no_difference(const Case& drawn, std::map<std::string, int>& seen) {
  std::optional<Comparison> plain = Comparison::of(drawn);
  RC_PRE(plain.has_value());
  // One reduction could hide the fault of another.
  reduced::Techniques techniques;
  if (rarely()) techniques = {pick(0, 1) == 1, pick(0, 1) == 1, pick(0, 1) == 1, pick(0, 1) == 1};
  const auto make = [&](bool covering) {
    techniques.covering = covering;
    return ReducedEngine{.techniques = techniques};
  };
  RC_ASSERT(plain->difference(make, seen) == std::string{});
}

TEST(ReducedAgainstTheExplorer, AgreesWhereNodesAreAlikeOrNearly) {
  std::map<std::string, int> seen;
  check_cases("alike", cases, [&] { expect_no_difference(alike_case(pick(0, 1'000'000)), seen); });
  for (const char* what : {"tuples", "covered", "all alike", "violations", "reads links"})
    EXPECT_GE(seen[what], cases / 6) << what;
  EXPECT_GE(seen["some alike"], cases / 100);
}

TEST(ReducedAgainstTheExplorer, AgreesOnAnyModel) {
  std::map<std::string, int> seen;
  check_cases("models", cases / 2, [&] { expect_no_difference(any_general_case(), seen); });
  for (const char* what : {"tuples", "covered", "violations", "reads links"})
    EXPECT_GE(seen[what], cases / 12) << what;
}

TEST(ReducedAgainstTheExplorer, AgreesWithChoicesRolesAndMonitors) {
  std::map<std::string, int> seen;
  check_cases("varied", cases / 3, [&] { expect_no_difference(any_varied_case(), seen); });
  for (const char* what : {"tuples", "covered", "violations"})
    EXPECT_GE(seen[what], cases / 12) << what;
}

TEST(ReducedAgainstTheExplorer, CatchesEachPlantedFault) {
  // To save time, the search for a case that shows a fault begins at a seed that is known to.
  const std::map<std::string_view, std::uint32_t> first_seeds{
      {"tests are taken to be symmetric", 2},
      {"persistent links cover crashes", 5},
      {"reading links goes unnoticed", 5},
      {"any larger set subsumes", 8},
      {"a node that has moved sends nothing new", 22},
      {"wrong guesses stand", 78},
      {"pairwise tests are taken to be symmetric", 80},
      {"images need not ignore a dead message", 270},
      {"a restart revives no message", 290},
      {"images may conflict", 774}};
  std::map<std::string, int> seen;
  for (const auto& [fault, first] : first_seeds) {
    bool caught = false;
    for (std::uint32_t seed = first; seed < first + 2'000 && !caught; ++seed) {
      std::optional<Comparison> plain = Comparison::of(alike_case(seed));
      if (!plain) continue;
      planted_fault = {};
      ASSERT_EQ(plain->difference(planted_engine, seen), "") << "with no fault, at seed " << seed;
      planted_fault = fault;
      caught = !plain->difference(planted_engine, seen).empty();
    }
    EXPECT_TRUE(caught) << fault;
  }
}

}  // namespace
}  // namespace ringcheck

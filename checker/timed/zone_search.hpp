#pragma once

#include <bitset>
#include <deque>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "checker/timed/stepper.hpp"

// One breadth-first search over discrete states and zones.

namespace ringcheck::timed {

/// How a search keeps the zones of one discrete state. They are tried in this order.
enum class Method : std::uint8_t {
  /// One convex hull.
  hull,
  /// One hull for each order of the instants.
  hull_by_order,
  /// It follows only zones that widen such a hull. That misses runs, and so proves nothing, but it
  /// adds none, and it favours the extreme times at which margins fail.
  widening_zones,
  /// Each zone that no other includes.
  all_zones,
};

/// An abstract run, which may or may not have real times.
struct Path {
  std::size_t start = 0;  ///< Which call of `add_start` it begins with.
  std::vector<Move> moves{};
  /// For a property of states: its test of the last state, and the witness among its leaves.
  Diagram test = Diagram::nothing;
  Diagram witness = Diagram::nothing;
};

class ZoneSearch {
 public:
  /// Is told that a property may have a witness, or a step a breach, and given the way there.
  using OnWitness = std::function<void(std::optional<std::size_t> property, const Leaf& leaf,
                                       const std::function<Path()>& path)>;

  ZoneSearch(Tables& tables, Relevance& relevance, Method method, std::optional<std::size_t> depth,
             OnWitness on_witness);

  /// If set, it is told of each step but a delivery in order, and given the way through it.
  std::function<void(StepKind kind, const std::function<Path()>& path)> on_step;

  // These throw `NoProof`.
  void add_start(const std::vector<NewPart>& parts, const Faults& used);
  /// Checks and expands the next zone. Returns false if there is none.
  bool advance();

  [[nodiscard]] Stepper& stepper() { return stepper_; }
  [[nodiscard]] std::uint64_t cut_states() const { return cut_states_; }
  [[nodiscard]] std::uint64_t zones() const { return zones_; }
  /// In about nanoseconds.
  [[nodiscard]] std::uint64_t work() const { return work_; }
  [[nodiscard]] bool stopped_at_depth() const { return stopped_at_depth_; }

 private:
  /// For each two instants, whether the first is known not to be later, and known to be earlier.
  /// Those of a zone with over 11 share bits, which only joins more.
  using Order = std::bitset<256>;
  /// The last step that led to a zone or widened it.
  struct Arrival {
    std::uint32_t before;  ///< For a start, its own index.
    Move move;
  };
  struct Stored {
    Order order;
    Zone zone;
    std::uint32_t arrival = 0;
    std::uint16_t joins = 0;
    bool queued = false;
    bool covered = false;  ///< Another includes it, so its slot is free.
  };
  using Visited = std::unordered_map<DiscreteState, std::vector<Stored>, DiscreteState::Hash>;
  struct Pending {
    Visited::value_type* state;
    std::uint32_t index;
    std::uint32_t depth;
    /// With `widening_zones`, what is expanded in place of the hull.
    std::unique_ptr<Stored> own{};
  };

  [[nodiscard]] std::size_t index_of(Variable variable, std::size_t first_message);
  template <class Visit>
  void walk(Diagram diagram, const Zone& zone, std::size_t first_message, const Visit& visit,
            std::size_t depth = 0);
  /// Returns whether a run can go on from it.
  bool check();
  void follow(const Move& move, const Zone& zone);
  void arrive(const Move& move, const Zone& zone);
  [[nodiscard]] bool let_time_pass();
  [[nodiscard]] Order order_of(const Zone& zone) const;
  void store(const Move& move);
  [[nodiscard]] Path path_to_current() const;

  Tables& tables_;
  Relevance& relevance_;
  Stepper stepper_;
  Method method_;
  std::optional<std::size_t> depth_limit_;
  OnWitness on_witness_;
  std::size_t slots_;
  std::vector<Bound> thresholds_;

  Visited visited_;
  std::deque<Pending> queue_;
  std::deque<Arrival> arrivals_;
  std::uint64_t cut_states_ = 0;
  std::uint64_t zones_ = 0;
  std::uint64_t work_ = 0;
  bool stopped_at_depth_ = false;

  // What is being expanded. While starts are added there is no state.
  const DiscreteState* state_ = nullptr;
  Zone zone_;
  std::uint32_t arrival_ = 0;
  std::uint32_t next_depth_ = 0;
  std::vector<std::size_t> firsts_;  ///< By part: the index of its first instant in the zone.
  // Buffers for its successors.
  std::vector<Move> moves_;
  std::deque<Zone> narrowed_;
  DiscreteState next_;
  Zone next_zone_;
  std::vector<Origin> origins_;
  std::vector<std::size_t> instants_;
  std::vector<Reach> reaches_;
};

}  // namespace ringcheck::timed

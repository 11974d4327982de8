#pragma once

#include <vector>

#include "checker/reduced/dead_messages.hpp"
#include "checker/reduced/techniques.hpp"

// Lists and takes the steps of a state. After each it takes the steps that only send, and drops the
// dead messages. Apart from that it must agree with `World`, which the differential tests check.

namespace ringcheck::reduced {

/// A move of a run.
struct Taken {
  Move move;
  /// Set if it only sends, and was taken for that reason: the message that was new.
  Part for_message = Part::none;
};

/// Every row that it uses is verified, so any call may throw `Asymmetry`.
class Stepper {
 public:
  Stepper(Parts& parts, Symmetry& symmetry, DeadMessages& dead, const Techniques& techniques,
          Work& work);

  /// Those that can lead to another state, or that break a rule. They last until the next call.
  [[nodiscard]] const std::vector<Move>& moves(const State& state);
  /// Returns the flags of the move's row. If those say that it is cut, the links mean nothing.
  /// Adds the moves that it takes to `run`, unless that is null.
  std::uint32_t apply(State& state, const Move& move, std::vector<Taken>* run = nullptr);
  /// The move with its handler's next choices, if there are any. Requires: its row chooses.
  [[nodiscard]] std::optional<Move> next_outcome(const State& state, Move move);
  /// Does to an initial state what `apply` does after a move.
  void reduce_start(State& state, std::vector<Taken>* run = nullptr);

  /// Adds a move that no bound has cut to the coverage.
  void count(const Move& move) { ++coverage_.steps[index_of(move.kind)]; }
  /// Of those, and of the steps that were not worth taking.
  [[nodiscard]] const Coverage& coverage() const { return coverage_; }
  [[nodiscard]] bool has_seen_a_message() const { return has_seen_a_message_; }

 private:
  [[nodiscard]] RowId verified_row(const State& state, NodeId node, InputId input,
                                   Choices choices = {});
  [[nodiscard]] NodeLife life_of(const State& state, NodeId node) const;
  void offer(const State& state, const Move& move);
  void offer_link_steps(const State& state);
  void offer_notices(const State& state, NodeId node);

  void take_off_link(State& state, const Move& move);
  void send(const State& state, const HandlerRun& run, const Move* eager = nullptr);
  /// Looks again at what the `changed` nodes can send or ignore, and merges the new messages in.
  void reduce(State& state, NodeSet changed);
  /// Also takes its delivery, if that only sends.
  [[nodiscard]] bool keeps(const State& state, Part message);

  Parts& parts_;
  Symmetry& symmetry_;
  DeadMessages& dead_;
  Work& work_;
  const System& system_;
  bool drops_dead_;
  bool eager_;
  Coverage coverage_;
  bool has_seen_a_message_ = false;
  std::vector<Move> moves_;
  // These three belong to one call of `apply`.
  std::vector<Taken>* run_ = nullptr;
  std::vector<Part> sent_;
  std::vector<Part> kept_;
};

}  // namespace ringcheck::reduced

#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "checker/symbolic/encoding.hpp"

// Saturation (Ciardo, Lüttgen and Siminiceanu, 2001). A diagram is saturated if no step that spends
// no budget leads out of it. It is computed from the bottom up: each diagram node is closed under
// the steps of its level's protocol node as soon as it is made, so only closed parts are ever kept.

namespace ringcheck::symbolic {

/// Finds which steps the links in a diagram offer a node, so that handlers run only on pairs of
/// state and input that occur together.
class Offers {
 public:
  Offers(Diagrams& diagrams, Encoding& encoding);

  /// `set` is what lies below the node's own level. The list stays valid.
  [[nodiscard]] const std::vector<Id>& to(NodeId node, Set set);

 private:
  Id within(NodeId node, Set set, Level first);
  Id of_link(Level level, Id value);
  Id join(Id left, Id right);
  Id intern(std::vector<Id> guards);

  Diagrams& diagrams_;
  Encoding& encoding_;
  std::map<std::vector<Id>, Id> list_ids_;
  std::vector<const std::vector<Id>*> lists_;
  Cache of_sets_;
  Cache of_links_;
  Cache joined_;
};

/// Steps past these are left out, which keeps saturation finite in a space that is not.
struct Limits {
  std::size_t link_length;
  unsigned distance;  ///< See `StateInfo::distance`.
  bool link_too_long = false;
  bool state_too_far = false;
};

class Saturation {
 public:
  struct Rules {
    /// If set, the steps that take `label` from this node are left out.
    std::optional<NodeId> waiter{};
    LabelId label{};
    /// With `waiter`: does the work on the levels below it, which is the same for every waiter.
    Saturation* below_waiter = nullptr;
    /// False gives plain images, with no steps after them.
    bool saturates = true;
  };

  Saturation(Diagrams& diagrams, Encoding& encoding, Offers& offers, Limits& limits, Rules rules);

  /// All that can be reached from the image of `set` under `effect`.
  ///
  /// Requires: below the last level of `effect`, `set` is saturated.
  [[nodiscard]] Set fire(Set set, Effect effect);

  /// Moves `state` back to one in `set` that it can be reached from, and appends the guards of the
  /// steps between the two, the last one first. It retraces how `fire` found the state.
  ///
  /// Requires: `state` is in `fire(set, effect)`, or in a part of it that `on_part` was given.
  void retrace(Set set, Effect effect, Assignment& state, std::vector<Id>& guards);

  /// Called now and then during a long `fire`, with the part of its result that is known.
  std::function<void(Set)> on_part;

 private:
  /// How one arc leads to another, with `effect` still to be applied below.
  struct Change {
    Arc from;
    Id value;
    Effect effect;
    Id guard = unknown;  ///< Set if it is a step of this level's node.
  };
  struct Scratch {
    std::vector<Set> children;  ///< By value.
    std::vector<Id> values;
    std::vector<Id> open;  ///< A heap of the values whose children have grown.
    std::vector<bool> is_open;
  };

  [[nodiscard]] Level level_for(Set set, Effect effect) const;
  template <class Visit>
  void for_each_change(Set set, Effect effect, const Visit& visit);
  template <class Visit>
  void expand(const Operation& operation, Arc arc, const Visit& visit);
  template <class Wanted, class Visit>
  void for_each_step(NodeId node, Arc arc, const Wanted& wanted, const Visit& visit,
                     bool cut = false);
  [[nodiscard]] Set image(Set set, Effect effect);
  template <class Grown>
  Set close(Set set, Scratch& scratch, const Grown& grown);
  void retrace_closure(Set set, Assignment& state, std::vector<Id>& guards);

  Diagrams& diagrams_;
  Encoding& encoding_;
  Offers& offers_;
  Limits& limits_;
  Rules rules_;
  Cache fired_;
  Cache closed_;
  std::vector<Scratch>
      scratches_;  ///< By node. A level's closure calls only those of lower levels.
  std::uint64_t next_part_ = 100'000;
};

}  // namespace ringcheck::symbolic

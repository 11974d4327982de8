#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "checker/explorer/graph.hpp"
#include "properties/catalog.hpp"
#include "properties/predicates.hpp"

namespace ringcheck::explorer {

/// The properties that one state, or one step from it, can break. A probe is an index into this
/// list, or past its end into the protocol's own conditions.
inline constexpr std::array state_properties{
    property::mutual_exclusion, property::single_token,  property::token_conserved,
    property::deadlock_freedom, property::request_order, property::handler_contract};

/// The trait of the step that trips a probe, or 0 if a state trips it.
[[nodiscard]] constexpr std::uint32_t tripping_trait(std::size_t probe) {
  if (probe >= state_properties.size()) return 0;
  if (state_properties[probe] == property::request_order) return trait::passes_over;
  return state_properties[probe] == property::handler_contract ? trait::breach : 0;
}

/// Whether tripping this probe is good news: it is a state that has to be reachable.
[[nodiscard]] inline bool is_goal(std::size_t probe, const ProtocolDescriptor& protocol) {
  return probe >= state_properties.size() &&
         protocol.conditions[probe - state_properties.size()].kind ==
             detail::Condition::Kind::reachable;
}

/// What to look for.
struct Agenda {
  std::vector<bool> probes;
  bool paths = false;  ///< Keep the graph.
  bool overtaking = false;
  /// More is asked for than the probes, so tripping them all is no reason to stop.
  bool open_ended = false;
};

/// What the checks had to look at, as bits.
namespace seen {
inline constexpr std::uint32_t waiter = 1;
inline constexpr std::uint32_t registered = 2;
inline constexpr std::uint32_t token = 4;
inline constexpr std::uint32_t holder = 8;
}  // namespace seen

/// Checks states for one worker, and keeps the least state that trips each probe.
class Inspector {
 public:
  Inspector(const Tables& tables, const Layout& layout, Graph& graph);

  /// Sets the probes that are still wanted, and forgets the witnesses.
  void brief(const Agenda& agenda);

  /// Returns whether the state is exempt from liveness. Calling it twice for a state does no harm.
  [[gnu::always_inline]] bool inspect(const Origin& origin, Pass pass) {
    const Glance& glance = origin.glance;
    const std::uint32_t steps = pass == Pass::store ? glance.wrongs : 0;  // A peek takes none.
    constexpr std::uint32_t fair = bit(StepKind::release) | bit(StepKind::timer) |
                                   bit(StepKind::deliver) | bit(StepKind::notice);
    Census census{
        .inside = glance.count.inside(),
        .waiting = glance.count.waiting(),
        .tokens = 1,
        .members = glance.count.members(),
        .movable = glance.kinds & fair,
        .recovering = (glance.kinds & bit(StepKind::notice)) | unsigned{glance.recovery_in_flight}};
    seen_ |= (census.waiting > 0 ? seen::waiter : 0) | (census.inside > 0 ? seen::holder : 0);
    if (closely_) census.tokens = look_closely(origin.state, origin.key, census);
    const std::uint32_t tripped = unsigned{census.breaks_mutual_exclusion()} |
                                  unsigned{census.breaks_single_token()} << 1 |
                                  unsigned{census.breaks_token_conserved()} << 2 |
                                  unsigned{census.breaks_deadlock_freedom()} << 3 |
                                  unsigned{(steps & trait::passes_over) != 0} << 4 |
                                  unsigned{(steps & trait::breach) != 0} << 5;
    if ((tripped & open_) != 0) [[unlikely]] {
      note_all(tripped & open_, origin.key);
    }
    return census.exempt();
  }

  [[nodiscard]] std::uint32_t seen() const { return seen_; }
  /// By probe.
  [[nodiscard]] const std::vector<std::optional<Ids>>& witnesses() const { return witnesses_; }

 private:
  /// Does what needs the nodes and messages themselves. Returns the number of tokens.
  unsigned look_closely(StateId state, const Word* key, const Census& census);
  unsigned read_sites(const Word* key, Waiters& waiters);
  void note_all(std::uint32_t probes, const Word* key);
  void note(std::size_t probe, const Word* key);

  const Tables& tables_;
  const Layout& layout_;
  Graph& graph_;
  Agenda agenda_;
  std::uint32_t open_ = 0;  ///< The agenda's `state_properties`, as bits.
  bool closely_ = false;
  std::uint32_t seen_ = 0;
  std::vector<NodeView> view_;
  std::vector<std::optional<Ids>> witnesses_;
};

/// Replaces `least` if `state` comes before it, so that any order of offers ends the same way.
void keep_least(std::optional<Ids>& least, Ids state, const Tables& tables);

}  // namespace ringcheck::explorer

# Copies the zone engine, whose files are `sources`, into a namespace of its own, and plants faults in it. The file
# `copy` includes all of it.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/../planting.cmake")

set(all [[
#include "tests/timed/planted.hpp"
static bool fault(std::string_view name) { return ringcheck::planted_timing_fault == name; }
]])
foreach(source IN LISTS sources)
  file(READ "${source}" text)
  plant(search [[
    method = static_cast<Method>(planted_method);
    planted_witnesses.clear();]])
  plant(settle_by [[if (planted_method >= 0) return false;]])
  plant(examine [[if (planted_witnesses.insert(leaf.note); planted_method >= 0) return true;]])
  plant(conclude [[if (planted_method > 0 && relevance_.has_kept_too_little()) return;]])

  plant(Scale::longest [[if (fault("clocks do not drift")) clock = ClockId::true_time;]])
  plant(Zone::let_time_pass [[if (fault("time stands still")) return;]])
  plant(Zone::includes [[if (fault("any zone includes another")) return true;]])
  plant(allows [[if (fault("bounds are never reached") && size_ > 1 && sum(bound, at(b, a)) == at_most(0)) return false;]])
  plant(Zone::move [[if (fault("instants do not move")) return;]])
  plant(Relevance::dead_messages_stay_dead [[if (fault("dead messages stay dead")) return true;]])
  plant(Tables::run_step [[if (fault("only the first choice is taken") && step.choices != Choices{}) return {};]])
  plant(Stepper::send [[
    if (fault("a link holds one message of each shape") && std::ranges::count(origins, message.part, &Origin::part) > 0)
      return;]])
  plant(Decisions::explore_after [[
    if (fault("the second comparison says no") && answers.size() == 2) return Diagram::nothing;]])
  plant(Tables::add_limits [[
    if (fault("deadlines are never late"))
      for (auto& due : part.due) {
        if (Term term = terms_[due ? word_of(*due) : 0]; term.plus)
          part.limits.push_back(decisions_.branch_on({{*term.plus}, {{{}, term.plus->clock}}, term.offset}));
      }]])

  write_planted(timed planted_zones ZoneEngine PlantedZoneEngine)
endforeach()

require_all_planted()
file(WRITE "${copy}" "${all}" "ringcheck::Engine ringcheck::planted_zone_engine() { return PlantedZoneEngine{}; }\n")

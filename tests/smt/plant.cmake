# Copies the observer of waits, whose files are `sources`, into the file `copy` and a namespace of its own. Each planted
# fault is code that runs first in one function, and makes some bound too strong.
cmake_minimum_required(VERSION 3.25)

set(text "#include \"tests/smt/planted.hpp\"\n")
foreach(source IN LISTS sources)
  file(READ "${source}" part)
  string(APPEND text "${part}")
endforeach()
string(REGEX REPLACE "#pragma once|#include \"checker/mutex/delay_bounds.hpp\"" "" text "${text}")
string(REPLACE "namespace ringcheck::explorer" "namespace ringcheck::explorer::planted" text "${text}")

macro(plant fault function code)
  if(NOT text MATCHES " ${function}\\([^;{]*{")
    message(FATAL_ERROR "No source defines ${function}; move its fault in plant.cmake to its successor")
  endif()
  string(REPLACE "${CMAKE_MATCH_0}" "${CMAKE_MATCH_0}\nif (active_fault == \"${fault}\") { ${code} }" text "${text}")
  string(APPEND faults "\"${fault}\", ")
endmacro()

plant("timers take no time" DelayBounds::deadline "if (kind == StepKind::timer) return bound;")
plant("a section counts as a delivery" DelayBounds::deadline "if (kind == StepKind::release) kind = StepKind::deliver;")
plant("only node 0 waits" WaitObserver::follow "if (waiter != NodeId{0}) return;")
plant("no cycle is followed" WaitObserver::sweep "if (std::ranges::any_of(arrivals_, &Arrival::followed)) return false;")
plant("the first arrival stands for all" WaitObserver::is_weakest "return weakest_[state] == unknown;")
plant("a deadlock is no wait" WaitObserver::arrive "if (deadlines_.empty()) return;")
plant("a timer runs from the request" WaitObserver::start "if (step.kind == StepKind::timer) now = Bound::zero;")
plant("what is pending at the request is due at once" WaitObserver::load_fresh [[
  deadlines_.clear();
  for (const Pending& step : pending_in(state)) deadlines_.push_back({step, Bound::zero});
  return;]])

file(WRITE "${copy}" "${text}std::vector<std::string_view> ringcheck::explorer::planted::faults() { return {${faults}}; }\n")

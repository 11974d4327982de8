# A copy of the monitor in which `planted::fault` switches on one mistake at a time.
set(header "${PROJECT_SOURCE_DIR}/model/include/ringcheck/linearizability.hpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
file(READ "${header}" text)
function(plant right wrong)
  string(FIND "${text}" "${right}" at)
  if(at EQUAL -1)
    message(FATAL_ERROR "${header} no longer has `${right}`; update ${CMAKE_CURRENT_LIST_FILE}")
  endif()
  string(REPLACE "${right}" "${wrong}" text "${text}")
  set(text "${text}" PARENT_SCOPE)
endfunction()
string(REGEX REPLACE "namespace ringcheck {.*}  // namespace detail"
       "#include <ringcheck/linearizability.hpp>\nnamespace ringcheck::planted {\ninline int fault = 0;" text "${text}")
plant("== returned.result)" "== returned.result || fault == 1)")
plant("&& matters)" "&& matters && fault != 2)")
plant("outcome.results.erase(caller) == 0" "(outcome.results.erase(caller) == 0 || fault == 3)")
plant(".second) work" ".second && fault != 4) work")
plant("erase(next.abandoned.find(operation))"
      "erase(next.abandoned.find(operation), fault == 5 ? next.abandoned.end() : ++next.abandoned.find(operation))")
plant("other.object == lesser.object" "(other.object == lesser.object || fault == 6)")
plant("other.results == lesser.results" "(other.results == lesser.results || fault == 7)")
plant("{node, call.id}" "{node, fault == 8 ? 0 : call.id}")
file(CONFIGURE OUTPUT planted_linearizability.hpp CONTENT "${text}" @ONLY)

ringcheck_test(linearizability_test SOURCES linearizability_test.cpp LIBRARIES ringcheck::model)
target_include_directories(linearizability_test SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

ringcheck_script_test(Linearizable.EachMistakeGivesOneReadableError libraries_test.py Mistakes)

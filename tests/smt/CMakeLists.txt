set(sources delay_bounds.hpp delay_bounds.cpp wait_observer.cpp)
list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/checker/mutex/")
set(copy "${CMAKE_CURRENT_BINARY_DIR}/planted.cpp")
add_custom_command(
  OUTPUT "${copy}"
  COMMAND "${CMAKE_COMMAND}" "-Dsources=${sources}" "-Dcopy=${copy}" -P "${CMAKE_CURRENT_SOURCE_DIR}/plant.cmake"
  DEPENDS plant.cmake ${sources}
  VERBATIM)
add_library(planted_waits STATIC "${copy}")
target_include_directories(planted_waits PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(planted_waits PUBLIC ringcheck::checker)
set_target_properties(planted_waits PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

ringcheck_test(smt_tests SOURCES lender.cpp proofs_test.cpp runs_test.cpp subjects.cpp waits_test.cpp
               LIBRARIES planted_waits ringcheck_mutants PkgConfig::Z3)

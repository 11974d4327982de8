file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/checker/reduced/*.?pp")
set(copy "${CMAKE_CURRENT_BINARY_DIR}/planted/all.cpp")
add_custom_command(
  OUTPUT "${copy}"
  COMMAND "${CMAKE_COMMAND}" "-Dsources=${sources}" "-Dcopy=${copy}" -P "${CMAKE_CURRENT_SOURCE_DIR}/plant.cmake"
  DEPENDS plant.cmake ../planting.cmake ${sources}
  VERBATIM)
add_library(planted_reductions STATIC "${copy}")
target_include_directories(planted_reductions PRIVATE "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(planted_reductions PUBLIC ringcheck::checker fmt::fmt)
target_compile_options(planted_reductions PRIVATE $<IF:$<CXX_COMPILER_ID:GNU>,-Og,-O0>)
set_target_properties(planted_reductions PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

ringcheck_test(reduced_test SOURCES differential_test.cpp reduced_test.cpp
               LIBRARIES planted_reductions ringcheck::impl ringcheck_mutants varied_cases rapidcheck)

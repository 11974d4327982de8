file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/checker/timed/*.?pp")
set(copy "${CMAKE_CURRENT_BINARY_DIR}/planted/all.cpp")
add_custom_command(
  OUTPUT "${copy}"
  COMMAND "${CMAKE_COMMAND}" "-Dsources=${sources}" "-Dcopy=${copy}" -P "${CMAKE_CURRENT_SOURCE_DIR}/plant.cmake"
  DEPENDS plant.cmake ../planting.cmake ${sources}
  VERBATIM)
add_library(planted_zones STATIC "${copy}")
target_include_directories(planted_zones PRIVATE "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(planted_zones PUBLIC ringcheck::checker fmt::fmt PkgConfig::Z3)
target_compile_options(planted_zones PRIVATE $<IF:$<CXX_COMPILER_ID:GNU>,-Og,-O0>)
set_target_properties(planted_zones PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

ringcheck_test(timed_test SOURCES timed_test.cpp
               LIBRARIES ringcheck::checker nlohmann_json::nlohmann_json)
ringcheck_test(timed_random_test LABEL release SOURCES differential_test.cpp LIBRARIES planted_zones)

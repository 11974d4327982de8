set(lock "${PROJECT_SOURCE_DIR}/impl/lock")
set(copy "${CMAKE_CURRENT_BINARY_DIR}/planted_member.cpp")
file(GLOB sources CONFIGURE_DEPENDS "${lock}/formats/*.cpp" "${lock}/membership/*.cpp"
                                    "${lock}/names/*.cpp" "${lock}/session/*.cpp")
add_custom_command(
  OUTPUT "${copy}"
  COMMAND "${CMAKE_COMMAND}" "-Dsources=${sources}" "-Dcopy=${copy}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/plant.cmake"
  DEPENDS plant.cmake ${sources}
  VERBATIM)

add_library(planted_member STATIC "${copy}")
target_include_directories(planted_member PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(planted_member PUBLIC ringcheck::impl fmt::fmt)
target_compile_options(planted_member PRIVATE $<IF:$<CXX_COMPILER_ID:GNU>,-Og,-O0>)
set_target_properties(planted_member PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

ringcheck_test(cluster_planted_test LABEL release SOURCES planted_test.cpp searched_test.cpp
               LIBRARIES cluster_harness ringcheck_lease_model planted_member ringcheck::checker)

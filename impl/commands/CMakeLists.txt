ringcheck_library(run)
target_link_libraries(ringcheck_run PUBLIC ringcheck::lock)
ringcheck_uses(run CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
add_subdirectory(system)
add_subdirectory(job)
add_subdirectory(serve)
add_subdirectory(ask)
ringcheck_layer(LIBRARY run USES impl/commands/ask
                SOURCES commands.cpp count_file.cpp event_printer.cpp flags.cpp flock_words.cpp
                        local_cluster.cpp node.cpp repair.cpp run.cpp workload.cpp)

# The command without the checker. Beside the checker it is built only so that it is tested.
add_executable(ringcheck-lock main.cpp)
ringcheck_target(ringcheck-lock)
target_link_libraries(ringcheck-lock PRIVATE ringcheck_run fmt::fmt)
target_compile_definitions(ringcheck-lock PRIVATE RINGCHECK_VERSION="${PROJECT_VERSION}")
if(NOT RINGCHECK_BUILD_CHECKER)
  set_target_properties(ringcheck-lock PROPERTIES OUTPUT_NAME ringcheck)
endif()

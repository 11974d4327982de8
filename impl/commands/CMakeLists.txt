ringcheck_library(run)
target_link_libraries(ringcheck_run PUBLIC ringcheck::lock)
ringcheck_uses(run CLI11::CLI11 fmt::fmt)
ringcheck_layer(LIBRARY run USES impl/lock
                SOURCES commands.cpp count_file.cpp event_printer.cpp local_cluster.cpp node.cpp
                        run.cpp system.cpp workload.cpp)

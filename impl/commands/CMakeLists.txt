# The lock's tests and benchmark borrow this much.
add_library(ringcheck_run_system STATIC system.cpp)
ringcheck_target(ringcheck_run_system)

add_library(ringcheck_run STATIC cluster.cpp commands.cpp count_file.cpp crew.cpp narrator.cpp
                                 node.cpp worker.cpp)
ringcheck_target(ringcheck_run)
target_link_libraries(ringcheck_run PUBLIC ringcheck::lock
                      PRIVATE ringcheck_run_system CLI11::CLI11 fmt::fmt)

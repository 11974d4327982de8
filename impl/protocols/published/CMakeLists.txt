# The published designs, flaws included. They are for the command and the tests, and not installed.
add_library(ringcheck_published STATIC coordinator_as_published.cpp ring_as_published.cpp)
ringcheck_target(ringcheck_published)
target_link_libraries(ringcheck_published PUBLIC ringcheck::model)

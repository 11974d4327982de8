# The published designs, flaws included. They are for the command and the tests, and not installed.
ringcheck_library(published)
target_link_libraries(ringcheck_published PUBLIC ringcheck::model)
ringcheck_layer(LIBRARY published SOURCES coordinator_as_published.cpp ring_as_published.cpp)

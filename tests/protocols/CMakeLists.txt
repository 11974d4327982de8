# The shipped protocols as models, compiled once and with the build's own optimisation.
add_library(ringcheck_shipped STATIC shipped.cpp)
ringcheck_target(ringcheck_shipped)
target_link_libraries(ringcheck_shipped PUBLIC ringcheck::impl ringcheck::testing ringcheck_mutants
                                               ringcheck_published)

ringcheck_test(protocols_test
               SOURCES explored_test.cpp misleading_test.cpp scenarios_test.cpp testing_test.cpp
                       total_test.cpp
               LIBRARIES ringcheck_shipped)
ringcheck_test(protocols_large_test LABEL release
               SOURCES broken_test.cpp docs_test.cpp growth_test.cpp large_test.cpp rumur_test.cpp
               LIBRARIES ringcheck_shipped nlohmann_json::nlohmann_json rapidcheck)

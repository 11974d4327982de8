# Only this library needs GoogleTest and RapidCheck. Where they are missing, it is left out.
find_package(GTest CONFIG QUIET)
find_package(rapidcheck CONFIG QUIET)
if(NOT GTest_FOUND OR NOT rapidcheck_FOUND)
  message(STATUS "ringcheck::testing is left out: it needs GoogleTest and RapidCheck")
  return()
endif()

ringcheck_library(testing)
ringcheck_layer(LIBRARY testing USES checker/report
                SOURCES checks.cpp random_runs.cpp support.cpp)
target_link_libraries(ringcheck_testing PUBLIC ringcheck::checker GTest::gtest)
ringcheck_uses(testing fmt::fmt rapidcheck)

# A user's project, written against release 0.1. Three of the programs were its examples.
cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES CXX)
find_package(ringcheck 0.1 REQUIRED COMPONENTS model impl lock properties checker testing)

add_executable(surface surface.cpp)
target_link_libraries(surface PRIVATE ringcheck::model ringcheck::impl ringcheck::lock
                                      ringcheck::checker ringcheck::testing GTest::gtest_main)
add_executable(event-loop event_loop.cpp)
target_link_libraries(event-loop PRIVATE ringcheck::impl)
add_executable(suzuki-kasami check.cpp)
target_link_libraries(suzuki-kasami PRIVATE ringcheck::checker)
add_executable(count count.cpp)
target_link_libraries(count PRIVATE ringcheck::lock)

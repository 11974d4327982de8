# The harness is linked once with the shipped member, and once with the copy that has bugs planted.
add_library(cluster_harness OBJECT
  harness/change_scripts.cpp harness/cluster.cpp harness/identity_scripts.cpp harness/moves.cpp
  harness/name_scripts.cpp harness/named_locks.cpp harness/protocols.cpp harness/random_changes.cpp
  harness/random_faults.cpp harness/random_mistakes.cpp harness/scripts.cpp)
ringcheck_target(cluster_harness)
target_link_libraries(cluster_harness PUBLIC ringcheck::impl fmt::fmt)

ringcheck_test(cluster_test
  SOURCES formats_test.cpp known_failures_test.cpp lease_test.cpp member_test.cpp
          own_protocols_test.cpp
  LIBRARIES cluster_harness ringcheck::lock rapidcheck)
ringcheck_test(cluster_large_test LABEL release
  SOURCES joining_test.cpp names_explored_test.cpp recovery_times_test.cpp random_faults_test.cpp
  LIBRARIES cluster_harness ringcheck::lock ringcheck::checker rapidcheck)
add_subdirectory(planted)

add_test(NAME LeaseRules.HoldAtTheStatedDrift COMMAND ringcheck --protocol lease --nodes 3)
add_test(NAME LeaseRules.HoldALittleBeyondIt COMMAND ringcheck --protocol lease --nodes 3 --drift 2.4%)
add_test(NAME LeaseRules.HoldInAColdStartOfFive
         COMMAND ringcheck --protocol lease --from "${CMAKE_CURRENT_SOURCE_DIR}/cold-start.trace"
                           --property founder-is-alone --property ring-is-founded)
set_tests_properties(LeaseRules.HoldAtTheStatedDrift LeaseRules.HoldALittleBeyondIt LeaseRules.HoldInAColdStartOfFive
                     PROPERTIES LABELS release TIMEOUT 300)

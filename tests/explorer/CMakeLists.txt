add_library(varied_cases STATIC varied.cpp)
ringcheck_test_code(varied_cases)
target_link_libraries(varied_cases PRIVATE ringcheck::checker ringcheck::impl ringcheck_mutants rapidcheck GTest::gtest fmt::fmt)

ringcheck_test(explorer_test LABEL threaded
  SOURCES differential_test.cpp explore_test.cpp ignored_test.cpp naive.cpp parts_test.cpp
  LIBRARIES ringcheck::checker ringcheck::impl ringcheck_mutants varied_cases rapidcheck rapidcheck_gtest
  ONE_THREAD AgainstNaive.Finds* AgainstNaive.Agrees* AgainstTheExplorer.* Bounds.* Cheating.* Depth.* Faults.*
             IgnoredDeliveries.* Limits.* Prefix.* Reachable.*)

if(TARGET PkgConfig::OPEN_MPI)
  ringcheck_script_test(Ranks ranks_test.py)
endif()

ringcheck_test(explorer_test LABEL threaded
  SOURCES differential_test.cpp explore_test.cpp ignored_test.cpp naive.cpp parts_test.cpp
  LIBRARIES ringcheck::checker ringcheck::impl ringcheck_mutants rapidcheck rapidcheck_gtest
  ONE_THREAD AgainstNaive.Finds* AgainstNaive.Agrees* AgainstTheExplorer.* Bounds.* Cheating.* Depth.* Faults.*
             IgnoredDeliveries.* Limits.* Prefix.* Reachable.*)

if(TARGET PkgConfig::OPEN_MPI)
  ringcheck_script_test(Ranks ranks_test.py)
endif()

ringcheck_test(smt_tests SOURCES lender.cpp proofs_test.cpp runs_test.cpp subjects.cpp
               LIBRARIES ringcheck::checker ringcheck_mutants PkgConfig::Z3)

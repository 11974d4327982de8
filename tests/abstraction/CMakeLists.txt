ringcheck_test(abstraction_test
  SOURCES proofs_test.cpp random_test.cpp refusals_test.cpp
  LIBRARIES ringcheck::checker ringcheck::impl)
ringcheck_test(abstraction_large_test LABEL release
  SOURCES large_test.cpp models_test.cpp
  LIBRARIES ringcheck::checker ringcheck::impl ringcheck_mutants rapidcheck)

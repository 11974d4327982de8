ringcheck_test(symbolic_test SOURCES counts_test.cpp differential_test.cpp symbolic_test.cpp
               LIBRARIES ringcheck::checker ringcheck::impl ringcheck_mutants rapidcheck)
ringcheck_script_test(Engines.Symbolic engines_test.py Symbolic)
ringcheck_script_test(Engines.Choice engines_test.py Choice)

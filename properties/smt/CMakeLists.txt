add_subdirectory(z3)
add_subdirectory(invariants)
add_subdirectory(runs)
ringcheck_layer(LIBRARY properties USES properties/smt/invariants properties/smt/runs SOURCES solver_engine.cpp)

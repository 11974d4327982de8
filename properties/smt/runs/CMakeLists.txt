ringcheck_layer(LIBRARY properties USES properties/runs properties/smt/z3
                SOURCES causal_run.cpp samples.cpp schedules.cpp timing.cpp)

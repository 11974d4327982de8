ringcheck_layer(LIBRARY checker USES checker/abstraction checker/symbolic checker/reduced checker/timed checker/simulation checker/trace
                SOURCES check.cpp counterexamples.cpp judge.cpp strategy.cpp trust.cpp)

ringcheck_layer(LIBRARY checker USES checker/simulation checker/trace SOURCES check.cpp counterexamples.cpp merger.cpp strategy.cpp)

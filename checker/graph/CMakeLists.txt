ringcheck_layer(LIBRARY checker USES checker/storage SOURCES components.cpp fair_cycles.cpp)

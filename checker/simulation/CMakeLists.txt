ringcheck_layer(LIBRARY checker USES properties/runs SOURCES simulator.cpp)

ringcheck_layer(LIBRARY checker USES properties/runs SOURCES run_sampler.cpp simulator.cpp)

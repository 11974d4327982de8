ringcheck_layer(LIBRARY checker USES properties/runs checker/platform
                SOURCES corpus.cpp random_run.cpp run_sampler.cpp simulator.cpp)

ringcheck_layer(LIBRARY properties USES properties/mutex properties/abstraction
                SOURCES catalogue.cpp fair_steps.cpp fair_extension.cpp lockstep.cpp monitor.cpp
                        random_waits.cpp recorded_runs.cpp scheduler.cpp shrinker.cpp validation.cpp)

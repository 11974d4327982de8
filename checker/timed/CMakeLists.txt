ringcheck_layer(LIBRARY checker USES properties/runs
                SOURCES decisions.cpp followed_run.cpp real_times.cpp relevance.cpp stepper.cpp tables.cpp terms.cpp
                        zone.cpp zone_engine.cpp zone_search.cpp)

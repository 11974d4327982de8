ringcheck_layer(LIBRARY properties USES properties/mutex
                SOURCES catalogue.cpp lockstep.cpp monitor.cpp scheduler.cpp shrinker.cpp validation.cpp)

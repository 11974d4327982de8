ringcheck_layer(LIBRARY properties USES properties/mutex
                SOURCES lockstep.cpp monitor.cpp scheduler.cpp shrinker.cpp validation.cpp)

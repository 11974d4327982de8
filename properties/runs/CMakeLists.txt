ringcheck_layer(LIBRARY properties USES properties/mutex
                SOURCES monitor.cpp scheduler.cpp shrinker.cpp validation.cpp)

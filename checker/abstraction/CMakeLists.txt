ringcheck_layer(LIBRARY checker USES checker/explicit checker/simulation properties/abstraction
                SOURCES counter_monitor.cpp counter_search.cpp order_abstraction.cpp order_space.cpp ranked_tables.cpp)

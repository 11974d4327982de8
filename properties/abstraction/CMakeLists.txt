ringcheck_layer(LIBRARY properties USES model/semantics
                SOURCES counter_monitor.cpp counter_search.cpp orderings.cpp rising_loop.cpp)

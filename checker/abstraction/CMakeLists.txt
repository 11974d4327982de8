ringcheck_layer(LIBRARY checker USES checker/explicit
                SOURCES order_abstraction.cpp order_space.cpp ranked_checker.cpp ranked_tables.cpp)

ringcheck_layer(LIBRARY checker USES checker/tables properties/abstraction
                SOURCES diagrams.cpp encoding.cpp pair_search.cpp reachability.cpp saturation.cpp starvation.cpp
                        summaries.cpp symbolic_engine.cpp variable_order.cpp)

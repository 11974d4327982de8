ringcheck_layer(LIBRARY checker USES checker/tables properties/abstraction
                SOURCES confinement.cpp counts.cpp diagrams.cpp encoding.cpp liveness.cpp pair_search.cpp
                        reachability.cpp saturation.cpp summaries.cpp symbolic_engine.cpp variable_order.cpp)

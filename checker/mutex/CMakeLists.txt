ringcheck_layer(LIBRARY checker USES checker/graph properties/smt/runs
                SOURCES bounded_wait.cpp delay_bounds.cpp path_bounds.cpp wait_observer.cpp)

ringcheck_layer(LIBRARY checker USES checker/mutex
                SOURCES counterexample.cpp explorer.cpp findings.cpp growth.cpp plan.cpp search.cpp
                        state_checker.cpp state_view.cpp worker.cpp)

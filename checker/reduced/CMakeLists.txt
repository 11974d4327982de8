ringcheck_layer(LIBRARY checker USES checker/tables
                SOURCES canonical_form.cpp dead_messages.cpp parts.cpp real_run.cpp reduced_engine.cpp reduced_search.cpp
                        state_store.cpp stepper.cpp symmetry.cpp tuple_checker.cpp)

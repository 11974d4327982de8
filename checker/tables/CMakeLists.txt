ringcheck_layer(LIBRARY checker USES checker/platform properties/runs
                SOURCES channel_table.cpp determinism.cpp learner.cpp transition_table.cpp)

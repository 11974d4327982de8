ringcheck_layer(LIBRARY checker USES checker/platform properties/runs
                SOURCES channel_table.cpp determinism.cpp learner.cpp real_exercise.cpp transition_table.cpp)

ringcheck_layer(LIBRARY checker USES checker/solver
                SOURCES annotated_trace.cpp misfit.cpp replay.cpp step_text.cpp
                        trace_reader.cpp trace_writer.cpp)

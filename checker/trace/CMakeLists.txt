target_sources(ringcheck_checker PRIVATE annotated_trace.cpp replay.cpp step_text.cpp
                                         trace_reader.cpp trace_writer.cpp)

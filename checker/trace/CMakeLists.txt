target_sources(ringcheck_checker PRIVATE replay.cpp step_text.cpp story.cpp trace_file.cpp)

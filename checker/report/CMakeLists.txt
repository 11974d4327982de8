target_sources(ringcheck_checker PRIVATE json.cpp junit.cpp story_text.cpp verdicts_text.cpp)
ringcheck_uses(checker nlohmann_json::nlohmann_json)
add_subdirectory(page)

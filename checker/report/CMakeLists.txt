ringcheck_layer(LIBRARY checker USES checker/audit
                SOURCES audit_report.cpp diagram_text.cpp growth_text.cpp json.cpp junit.cpp
                        verdicts_text.cpp)
ringcheck_uses(checker nlohmann_json::nlohmann_json)
add_subdirectory(page)

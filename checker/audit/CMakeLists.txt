target_sources(ringcheck_checker PRIVATE audit.cpp audit_report.cpp causality.cpp clock_check.cpp
                                         conformance.cpp excerpt.cpp line_reader.cpp log_files.cpp
                                         log_line.cpp logs.cpp overlap.cpp overtaking.cpp)
ringcheck_uses(checker PkgConfig::Z3 ZLIB::ZLIB nlohmann_json::nlohmann_json)

ringcheck_layer(LIBRARY checker USES model/log
                SOURCES line_reader.cpp log_files.cpp log_line.cpp logs.cpp)
ringcheck_uses(checker ZLIB::ZLIB nlohmann_json::nlohmann_json)

ringcheck_layer(LIBRARY checker USES checker/report/page
                SOURCES check_command.cpp flags.cpp plan.cpp program.cpp progress_line.cpp
                        replay_command.cpp shell_words.cpp)
target_compile_definitions(ringcheck_checker PRIVATE RINGCHECK_VERSION="${PROJECT_VERSION}")
ringcheck_uses(checker CLI11::CLI11)

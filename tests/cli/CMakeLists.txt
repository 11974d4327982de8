ringcheck_test(cli_test
               SOURCES command_test.cpp judge_test.cpp interface_test.cpp models_test.cpp simulate_test.cpp
                       progress_test.cpp terminal_test.cpp trace_test.cpp
               LIBRARIES ringcheck::checker ringcheck_shipped
                         nlohmann_json::nlohmann_json)
ringcheck_test(cli_programs_test LABEL release SOURCES outputs_test.cpp programs_test.cpp
               LIBRARIES ringcheck::model nlohmann_json::nlohmann_json)
add_dependencies(cli_programs_test ringcheck lamport-mutex)
ringcheck_script_test(Cli.Help help_test.py)

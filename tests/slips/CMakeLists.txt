add_executable(slips slips.cpp)
ringcheck_target(slips)
target_link_libraries(slips PRIVATE ringcheck::checker)
target_compile_options(slips PRIVATE -O0)
set_target_properties(slips PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

ringcheck_script_test(Slips.WrongPasses slips_test.py WrongPasses)
ringcheck_script_test(Slips.FailuresInUsersCode slips_test.py FailuresInUsersCode)

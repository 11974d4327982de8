foreach(program IN ITEMS slips passes)
  add_executable(${program} ${program}.cpp)
  ringcheck_test_code(${program})
  target_link_libraries(${program} PRIVATE ringcheck::checker)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
endforeach()

ringcheck_script_test(Slips.WrongPasses slips_test.py WrongPasses)
ringcheck_script_test(Slips.FailuresInUsersCode slips_test.py FailuresInUsersCode)
ringcheck_script_test(Slips.Defaults passes_test.py)
# It takes longest, so it should start first.
set_tests_properties(Slips.Defaults PROPERTIES COST 200)

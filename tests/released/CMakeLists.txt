ringcheck_script_test(Released.Files released_test.py Files)
if(RINGCHECK_INSTALL)
  ringcheck_script_test(Released.Programs released_test.py Programs)
  # It compiles, so it should start early.
  set_tests_properties(Released.Programs PROPERTIES COST 100)
endif()

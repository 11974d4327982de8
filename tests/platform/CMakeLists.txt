# The layer's sources are compiled again here, without MPI. tests/explorer/ranks_test.py has it with.
set(platform "${PROJECT_SOURCE_DIR}/checker/platform")
ringcheck_test(platform_test SOURCES platform_test.cpp "${platform}/machine.cpp" "${platform}/ranks.cpp"
               LIBRARIES ringcheck::model)

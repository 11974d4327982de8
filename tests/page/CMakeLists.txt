add_executable(hostile-protocol hostile.cpp)
ringcheck_test_code(hostile-protocol)
target_link_libraries(hostile-protocol PRIVATE ringcheck::checker)
set_target_properties(hostile-protocol PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

ringcheck_script_test(Page.Html page_test.py Page)
ringcheck_script_test(Page.Mermaid page_test.py Mermaid)
ringcheck_script_test(Page.Sharing sharing_test.py Sharing)
ringcheck_script_test(Page.Sizes sharing_test.py Sizes)

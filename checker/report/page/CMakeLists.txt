# Each {{FILE}} in page.html is replaced by that file, and the whole is compiled in as a string.
file(READ page.html frame)
string(REGEX MATCHALL "[a-z]+\\.(css|js)" parts "${frame}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html ${parts})
foreach(part IN LISTS parts)
  file(READ ${part} text)
  string(REPLACE "{{${part}}}" "${text}" frame "${frame}")
endforeach()
configure_file(page_frame.cpp.in page_frame.cpp @ONLY)

ringcheck_layer(LIBRARY checker USES checker/report
                SOURCES mermaid.cpp page.cpp "${CMAKE_CURRENT_BINARY_DIR}/page_frame.cpp")
ringcheck_uses(checker nlohmann_json::nlohmann_json)

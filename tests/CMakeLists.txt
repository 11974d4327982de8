find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

# Each builds the test programs with that label.
add_custom_target(unit-tests)
add_custom_target(threaded-tests)
add_custom_target(release-tests)

# For the code of a test. -O2 takes longer to compile than it saves. -Og compiles as fast as -O0, whose
# copies of the standard templates the linker would also give to the optimised libraries.
function(ringcheck_test_code target)
  ringcheck_target(${target})
  target_compile_options(${target} PRIVATE -O0)
  # Clang's -Og is its -O1, which is slow to compile.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:-Og;-Wno-maybe-uninitialized>")
  endif()
endfunction()

# Declares one GoogleTest program. A LABEL is "threaded" (also run under TSan) or "release" (too
# slow for the sanitizers, or it tests other programs). ONE_THREAD has patterns for the tests of a
# threaded program that TSan can skip.
function(ringcheck_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL" "SOURCES;LIBRARIES;ONE_THREAD")
  add_executable(${name} ${arg_SOURCES})
  ringcheck_test_code(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gtest_main GTest::gmock fmt::fmt)
  target_compile_definitions(${name} PRIVATE RINGCHECK_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                             RINGCHECK_BIN_DIR="${PROJECT_BINARY_DIR}/bin")
  if(NOT arg_LABEL)
    set(arg_LABEL unit)
  endif()
  add_dependencies(${arg_LABEL}-tests ${name})
  list(JOIN arg_ONE_THREAD ":" one_thread)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER "*-${one_thread}"
                       PROPERTIES LABELS ${arg_LABEL} TIMEOUT 300)
  if(one_thread)
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER "${one_thread}"
                         PROPERTIES LABELS unit TIMEOUT 300)
  endif()
endfunction()

# Declares one test that runs a Python unittest file, or the named classes in it. It is a "release" test.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
function(ringcheck_script_test name script)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  set(environment "RINGCHECK_SOURCE_DIR=${PROJECT_SOURCE_DIR}" "RINGCHECK_BUILD_DIR=${PROJECT_BINARY_DIR}"
                  "CXX=${CMAKE_CXX_COMPILER}" "CXXFLAGS=${CMAKE_CXX_FLAGS}")
  set_tests_properties(${name} PROPERTIES LABELS release TIMEOUT 900 ENVIRONMENT "${environment}")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS "*/CMakeLists.txt")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

add_library(lock_test_protocols OBJECT protocols.cpp)
ringcheck_test_code(lock_test_protocols)
target_link_libraries(lock_test_protocols PUBLIC ringcheck::lock ringcheck::run GTest::gmock)

find_package(OpenSSL 3 REQUIRED)
ringcheck_test(lock_test LABEL threaded
  SOURCES deadline_test.cpp lock_test.cpp name_server.cpp named_locks_test.cpp names_test.cpp
          transport_test.cpp
  LIBRARIES lock_test_protocols OpenSSL::Crypto ${CMAKE_DL_LIBS})

# TSan does not let the child of a process with threads start one.
ringcheck_test(fork_test LABEL release SOURCES fork_test.cpp LIBRARIES lock_test_protocols)

# It replaces clock_gettime, so it is a program of its own.
ringcheck_test(clock_test LABEL release SOURCES clock_test.cpp LIBRARIES ringcheck::model)

ringcheck_test(commands_test LABEL threaded SOURCES commands_test.cpp kill_timer_test.cpp
               LIBRARIES ringcheck::model ringcheck::run)
add_dependencies(commands_test ringcheck)

ringcheck_test(client_test LABEL threaded SOURCES client_test.cpp LIBRARIES ringcheck::model ringcheck::run)
add_dependencies(client_test ringcheck-lock)

ringcheck_script_test(Changes changes_test.py Changes)
ringcheck_script_test(Mistakes mistakes_test.py)

add_library(jumping_clock MODULE jumping_clock.cpp)
ringcheck_target(jumping_clock)

ringcheck_test(run_test LABEL release SOURCES node_test.cpp run_test.cpp
               LIBRARIES ringcheck::model ringcheck::run)
add_dependencies(run_test ringcheck fenced-resource event-loop jumping_clock)
target_compile_definitions(run_test PRIVATE RINGCHECK_JUMPING_CLOCK="$<TARGET_FILE:jumping_clock>")

if(TARGET PkgConfig::hiredis)
  target_compile_definitions(lock_test_protocols PUBLIC RINGCHECK_HAS_REDIS)
  target_compile_definitions(run_test PRIVATE RINGCHECK_HAS_REDIS)
endif()

ringcheck_script_test(Serve.Commands serve_test.py)
ringcheck_script_test(Serve.Faults job_faults_test.py)
ringcheck_script_test(Serve.Jobs job_test.py)
ringcheck_script_test(Serve.Outages outage_test.py)
ringcheck_script_test(Serve.Terminal terminal_test.py)
ringcheck_script_test(Serve.Clients clients_test.py)

find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_package(OpenSSL 3 REQUIRED)
option(RINGCHECK_WITH_REDIS "Build the Redis transport, if hiredis is installed" ON)
if(RINGCHECK_WITH_REDIS)
  pkg_check_modules(hiredis IMPORTED_TARGET GLOBAL hiredis)
endif()

ringcheck_library(lock)
target_link_libraries(ringcheck_lock PUBLIC ringcheck::impl)
ringcheck_uses(lock fmt::fmt OpenSSL::SSL Threads::Threads)

# These four have no I/O, clock or thread, so tests/cluster runs them on virtual time.
add_subdirectory(names)
add_subdirectory(formats)
add_subdirectory(membership)
add_subdirectory(session)

add_subdirectory(transport)
ringcheck_layer(LIBRARY lock USES impl/lock/session
                SOURCES claims.cpp events.cpp lock.cpp member_claims.cpp repair.cpp runtime.cpp
                        state_file.cpp status.cpp watchdog.cpp)
add_subdirectory(client)

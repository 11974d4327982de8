# The description reads the members of `struct raft`, which differ from release to release.
find_package(PkgConfig REQUIRED)
pkg_check_modules(raft QUIET IMPORTED_TARGET raft=0.15.0)
if(NOT raft_FOUND)
  message(STATUS "The libraft example is left out; it needs libraft-dev 0.15.0")
  return()
endif()

add_executable(libraft main.cpp)
target_link_libraries(libraft PRIVATE ringcheck::checker PkgConfig::raft)
if(COMMAND ringcheck_target)
  ringcheck_target(libraft)
endif()

add_executable(bare-inserts EXCLUDE_FROM_ALL bare_inserts.cpp)
ringcheck_target(bare-inserts)
target_link_libraries(bare-inserts PRIVATE ringcheck::checker)

add_subdirectory(lock)

add_custom_target(bench-programs)
add_dependencies(bench-programs ringcheck ringcheck-lock lamport-mutex paxos raft two-phase-commit bare-inserts
                 audit-bench lock-bench abd-register alternating-bit paxos-lease)
if(TARGET libraft)
  add_dependencies(bench-programs libraft)
endif()

ringcheck_test(audit-test SOURCES findings_test.cpp input_test.cpp random_runs_test.cpp rotation_test.cpp
                                  solver_test.cpp
               LIBRARIES ringcheck::checker ringcheck_mutants PkgConfig::Z3 ZLIB::ZLIB)
ringcheck_test(audit-real-test LABEL release SOURCES real_runs_test.cpp
               LIBRARIES ringcheck::checker ringcheck::lock ringcheck_mutants)
add_dependencies(audit-real-test ringcheck)

add_executable(audit-bench EXCLUDE_FROM_ALL bench.cpp)
ringcheck_target(audit-bench)
target_link_libraries(audit-bench PRIVATE ringcheck::checker ringcheck::impl fmt::fmt)

ringcheck_layer(LIBRARY checker USES model/semantics
                SOURCES machine.cpp pages.cpp ranks.cpp shared_pages.cpp thread_pool.cpp watchdog.cpp)

pkg_check_modules(OPEN_MPI QUIET IMPORTED_TARGET GLOBAL ompi-c)
if(OPEN_MPI_FOUND)
  target_compile_definitions(ringcheck_checker PRIVATE RINGCHECK_WITH_MPI OMPI_SKIP_MPICXX)
  ringcheck_uses(checker PkgConfig::OPEN_MPI)
endif()

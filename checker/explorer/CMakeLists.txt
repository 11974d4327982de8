target_sources(ringcheck_checker PRIVATE
  backlog.cpp bounds.cpp components.cpp crew.cpp cycles.cpp explore.cpp inspector.cpp layout.cpp
  lessons.cpp mailroom.cpp memory.cpp ranks.cpp retrace.cpp search.cpp soundness.cpp store.cpp
  tables.cpp verdicts.cpp worker.cpp)

pkg_check_modules(OPEN_MPI QUIET IMPORTED_TARGET GLOBAL ompi-c)
if(OPEN_MPI_FOUND)
  target_compile_definitions(ringcheck_checker PRIVATE RINGCHECK_WITH_MPI OMPI_SKIP_MPICXX)
  ringcheck_uses(checker PkgConfig::OPEN_MPI)
endif()

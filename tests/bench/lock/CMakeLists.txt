if(TARGET PkgConfig::hiredis)
  add_executable(lock-bench EXCLUDE_FROM_ALL main.cpp names.cpp)
  ringcheck_target(lock-bench)
  target_link_libraries(lock-bench PRIVATE ringcheck::lock ringcheck::run PkgConfig::hiredis
                                           fmt::fmt)
endif()

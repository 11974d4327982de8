ringcheck_library(properties catalog.cpp validation.cpp monitor.cpp predicates.cpp)
target_link_libraries(ringcheck_properties PUBLIC ringcheck::model)
ringcheck_uses(properties fmt::fmt)
add_subdirectory(smt)

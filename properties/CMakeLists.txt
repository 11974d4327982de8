ringcheck_library(properties)
target_link_libraries(ringcheck_properties PUBLIC ringcheck::model)
ringcheck_uses(properties fmt::fmt range-v3::range-v3 PkgConfig::Z3)

ringcheck_layer(LIBRARY properties USES model/semantics SOURCES coverage.cpp property.cpp summary.cpp)
add_subdirectory(mutex)
add_subdirectory(abstraction)
add_subdirectory(runs)
add_subdirectory(smt)

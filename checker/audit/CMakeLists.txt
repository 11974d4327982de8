add_subdirectory(input)
target_sources(ringcheck_checker PRIVATE audit.cpp causal_order.cpp clock_check.cpp conformance.cpp
                                         excerpt.cpp overlap.cpp overtaking.cpp topological_sort.cpp)
ringcheck_uses(checker PkgConfig::Z3)

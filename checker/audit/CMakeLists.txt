add_subdirectory(input)
ringcheck_layer(LIBRARY checker USES checker/audit/input checker/check
                SOURCES audit.cpp causal_order.cpp clock_check.cpp conformance.cpp
                        excerpt.cpp overtaking.cpp topological_sort.cpp truncation.cpp)

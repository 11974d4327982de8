ringcheck_layer(LIBRARY properties USES model/semantics SOURCES orderings.cpp)

ringcheck_layer(LIBRARY properties USES properties/abstraction SOURCES query.cpp)

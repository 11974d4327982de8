ringcheck_layer(LIBRARY model SOURCES show.cpp value.cpp)

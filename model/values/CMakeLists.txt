ringcheck_layer(LIBRARY model SOURCES counts.cpp show.cpp value.cpp)

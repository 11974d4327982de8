ringcheck_layer(LIBRARY lock SOURCES names.cpp)

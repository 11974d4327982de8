ringcheck_layer(LIBRARY run SOURCES system.cpp)

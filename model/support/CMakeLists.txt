ringcheck_layer(LIBRARY model SOURCES assert.cpp files.cpp interrupts.cpp text.cpp)

ringcheck_layer(LIBRARY model USES model/support model/values SOURCES writer.cpp)

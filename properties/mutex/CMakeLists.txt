ringcheck_layer(LIBRARY properties USES properties SOURCES built_in.cpp labels.cpp)

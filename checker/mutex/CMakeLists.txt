ringcheck_layer(LIBRARY checker USES checker/graph SOURCES path_bounds.cpp)

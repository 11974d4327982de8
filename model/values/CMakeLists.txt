ringcheck_layer(LIBRARY model SOURCES show.cpp value.cpp value_json.cpp)

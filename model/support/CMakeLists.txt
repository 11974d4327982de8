ringcheck_layer(LIBRARY model SOURCES assert.cpp cutoff.cpp files.cpp fork.cpp interrupts.cpp text.cpp)
target_include_directories(ringcheck_layer_model_support SYSTEM PRIVATE "${UTFCPP_INCLUDE_DIR}")

ringcheck_layer(LIBRARY model SOURCES argument.cpp assert.cpp cutoff.cpp files.cpp fork.cpp interrupts.cpp text.cpp
                SYSTEM_INCLUDES "${UTFCPP_INCLUDE_DIR}")

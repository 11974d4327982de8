ringcheck_layer(LIBRARY lock USES impl/lock/names model/log
                SOURCES bytes.cpp fence_layout.cpp frame.cpp settings.cpp stored_state.cpp)

ringcheck_layer(LIBRARY lock USES model/log
                SOURCES bytes.cpp frame.cpp settings.cpp stored_state.cpp)

ringcheck_library(impl)
target_link_libraries(ringcheck_impl PUBLIC ringcheck::model)
ringcheck_layer(LIBRARY impl
                SOURCES coordinator.cpp messages.cpp ring.cpp ring_on_demand.cpp view.cpp)

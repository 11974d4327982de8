ringcheck_layer(LIBRARY run USES impl/commands/control
                SOURCES job.cpp kill_timer.cpp messages.cpp signal_relay.cpp supervisor.cpp wrapper.cpp)

ringcheck_layer(LIBRARY run USES impl/commands/system impl/lock/client
                SOURCES grant.cpp job.cpp kill_timer.cpp messages.cpp signal_relay.cpp supervisor.cpp
                        wrapper.cpp)

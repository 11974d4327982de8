ringcheck_layer(LIBRARY run USES impl/commands/system impl/lock
                SOURCES client.cpp control_socket.cpp job.cpp server.cpp signals.cpp status_report.cpp
                        supervisor.cpp)

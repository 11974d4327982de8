ringcheck_layer(LIBRARY run USES impl/commands/job
                SOURCES clients.cpp health.cpp inquiries.cpp kept_names.cpp loans.cpp member_socket.cpp
                        server.cpp status_report.cpp)

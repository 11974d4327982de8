ringcheck_layer(LIBRARY run USES impl/commands/job
                SOURCES client.cpp health.cpp loan.cpp server.cpp status_report.cpp)

ringcheck_layer(LIBRARY run USES impl/commands/serve SOURCES lock_command.cpp status_command.cpp)

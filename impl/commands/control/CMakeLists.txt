ringcheck_layer(LIBRARY run USES impl/commands/system impl/lock SOURCES control_socket.cpp grant.cpp)

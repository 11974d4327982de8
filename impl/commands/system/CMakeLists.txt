ringcheck_layer(LIBRARY run USES model/support SOURCES cgroup.cpp processes.cpp signals.cpp system.cpp)

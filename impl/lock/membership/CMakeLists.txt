ringcheck_layer(LIBRARY lock USES impl/lock/formats SOURCES lease.cpp table.cpp voter.cpp)

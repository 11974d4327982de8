ringcheck_layer(LIBRARY lock USES impl/lock/formats
                SOURCES admission.cpp admission_obstacle.cpp contacts.cpp lease.cpp reservation.cpp
                        table.cpp voter.cpp)

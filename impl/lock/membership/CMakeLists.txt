ringcheck_layer(LIBRARY lock USES impl/lock/formats
                SOURCES admission.cpp contacts.cpp lease.cpp table.cpp voter.cpp)

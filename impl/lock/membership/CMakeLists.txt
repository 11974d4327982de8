ringcheck_layer(LIBRARY lock USES impl/lock/formats
                SOURCES absence.cpp admission.cpp admission_obstacle.cpp contacts.cpp lease.cpp
                        membership.cpp reservation.cpp table.cpp voter.cpp)
if(RINGCHECK_BUILD_CHECKER)
  add_subdirectory(model)
endif()

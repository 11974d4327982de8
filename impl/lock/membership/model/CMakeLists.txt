# It is for the command and the tests, and not installed. Whoever links it supplies the lock, which
# in the tests is a copy with planted bugs.
ringcheck_library(lease_model)
target_link_libraries(ringcheck_lease_model PUBLIC ringcheck::model)
ringcheck_layer(LIBRARY lease_model USES impl/lock/membership SOURCES lease_model.cpp projection.cpp)

ringcheck_layer(LIBRARY lock SOURCES names.cpp names_driver.cpp)

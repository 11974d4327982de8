ringcheck_layer(LIBRARY model USES model/support SOURCES budgets.cpp contract.cpp process.cpp world.cpp)

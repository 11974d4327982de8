ringcheck_layer(LIBRARY model USES model/support SOURCES budgets.cpp contract.cpp history.cpp process.cpp user_call.cpp world.cpp)

ringcheck_layer(LIBRARY model USES model/support model/values SOURCES budgets.cpp clocks.cpp contract.cpp history.cpp process.cpp user_call.cpp world.cpp)

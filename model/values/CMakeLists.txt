ringcheck_layer(LIBRARY model SOURCES choice.cpp counts.cpp replayable.cpp roles.cpp show.cpp time.cpp value.cpp)

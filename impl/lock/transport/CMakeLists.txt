set(redis no_redis.cpp)
if(TARGET PkgConfig::hiredis)
  set(redis redis.cpp)
  ringcheck_uses(lock PkgConfig::hiredis)
endif()
ringcheck_layer(LIBRARY lock USES model/support
                SOURCES address.cpp credentials.cpp memory.cpp ${redis} resolver.cpp tcp.cpp tls.cpp
                SYSTEM_INCLUDES "${ASIO_INCLUDE_DIR}")

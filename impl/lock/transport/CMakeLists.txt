set(redis no_redis.cpp)
if(TARGET PkgConfig::hiredis)
  set(redis redis.cpp)
  ringcheck_uses(lock PkgConfig::hiredis)
endif()
ringcheck_layer(LIBRARY lock USES model/support
                SOURCES address.cpp credentials.cpp memory.cpp ${redis} resolver.cpp tcp.cpp tls.cpp)
target_include_directories(ringcheck_layer_impl_lock_transport SYSTEM PRIVATE "${ASIO_INCLUDE_DIR}")

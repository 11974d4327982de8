ringcheck_layer(LIBRARY lock USES impl/lock impl/lock/transport
                SOURCES channel.cpp client_port.cpp dialer.cpp lock_client.cpp member_link.cpp protocol.cpp
                SYSTEM_INCLUDES "${ASIO_INCLUDE_DIR}")

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <ringcheck/ids.hpp>

// Checks the addresses and ids in a transport's options.

namespace ringcheck::runtime {

struct Address {
  std::string host;  ///< In lower case, and without the brackets of an IPv6 address.
  std::uint16_t port = 0;

  [[nodiscard]] std::string text() const;
  bool operator==(const Address&) const = default;
};

/// What is said of an address that is refused for lack of TLS.
inline constexpr std::string_view beyond_loopback =
    "is beyond loopback, where anyone who can connect could break the lock; set up TLS (--tls-ca, "
    "--tls-cert, --tls-key), or opt out (--insecure) on a network you trust";

/// Reads HOST:PORT or [IPV6]:PORT. Throws `LockError`.
[[nodiscard]] Address parse_address(std::string_view text);

/// Throws `LockError` unless `id` is one of 1 to 64 `nodes`.
[[nodiscard]] NodeId checked_id(std::size_t id, std::size_t nodes);

}  // namespace ringcheck::runtime

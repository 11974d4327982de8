#pragma once

#include <openssl/types.h>
#include <string>

#include <ringcheck/transport.hpp>

// The OpenSSL side of mutual TLS between members.

namespace ringcheck::runtime {

/// Sets `context` up for both ends of mutual TLS 1.3, trusting only `files.ca`. Throws `LockError`.
void configure_tls(SSL_CTX* context, const TlsFiles& files);

/// Whether the other end of a finished handshake has a certificate for `host`.
[[nodiscard]] bool peer_is(const SSL* session, const std::string& host);

}  // namespace ringcheck::runtime

#pragma once

#include <openssl/types.h>
#include <asio/ssl/context.hpp>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <ringcheck/transport.hpp>

// The OpenSSL side of mutual TLS between members.

namespace ringcheck::runtime {

using TlsContext = std::shared_ptr<asio::ssl::context>;

/// For both ends of a connection: mutual TLS 1.3 that trusts only `files.ca`. Throws `LockError`.
[[nodiscard]] TlsContext load_context(const TlsFiles& files);

using TlsSession = std::unique_ptr<SSL, void (*)(SSL*)>;
[[nodiscard]] TlsSession new_session(const TlsContext& context);

/// The dates of one certificate.
struct Validity {
  std::string subject;
  std::chrono::sys_seconds from;
  std::chrono::sys_seconds until;
};

struct TlsTrial {
  /// Why a connection would fail, or empty.
  std::string fault;
  /// Whether the server accepted the client's certificate.
  bool client_accepted = false;
  /// The client's certificate, and those above it.
  std::vector<Validity> chain;
};

/// Connects `client` to `server` in memory, so that every check of a real connection is made. The
/// server's certificate has to name `host`. With no `host`, only the client's is tested.
[[nodiscard]] TlsTrial try_handshake(const TlsContext& client, const TlsContext& server,
                                     const std::optional<std::string>& host);

/// Whether the other end of a finished handshake has a certificate with which it could serve as
/// `host`. One that is only for a TLS client never is, so a lock's client cannot act as a member.
[[nodiscard]] bool peer_is(const SSL* session, const std::string& host);

/// What `error` means, and which end refused a certificate and why, if one did.
[[nodiscard]] std::string explain_tls_error(const SSL* session, const asio::error_code& error);

}  // namespace ringcheck::runtime

#pragma once

#include <openssl/types.h>
#include <asio/ssl/context.hpp>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <ringcheck/transport.hpp>

// The OpenSSL side of mutual TLS between members.

namespace ringcheck::runtime {

/// A member's certificate, key and authority, which follow their files.
class Credentials {
 public:
  /// Throws `LockError`.
  explicit Credentials(TlsFiles files);

  /// For both ends of a new connection: mutual TLS 1.3 that trusts only `files.ca`. Any thread may
  /// call it.
  [[nodiscard]] std::shared_ptr<asio::ssl::context> context() const;

  /// Loads the files again if they have changed, and adds to `news` what an operator should know.
  /// One thread calls it, as often as it likes.
  void refresh(std::vector<std::string>& news);

 private:
  using Clock = std::chrono::steady_clock;

  TlsFiles files_;
  std::string version_;  ///< Of the files, when they were last read.
  std::string failure_;  ///< Why that failed, until it is reported.
  Clock::time_point next_look_;
  Clock::time_point next_review_;

  mutable std::mutex mutex_;
  std::shared_ptr<asio::ssl::context> context_;
};

/// Whether the other end of a finished handshake has a certificate for `host`.
[[nodiscard]] bool peer_is(const SSL* session, const std::string& host);

/// What `error` means, and which end refused a certificate and why, if one did.
[[nodiscard]] std::string explain_tls_error(const SSL* session, const asio::error_code& error);

}  // namespace ringcheck::runtime

#pragma once

#include <openssl/ssl.h>
#include <array>
#include <asio/ip/address.hpp>
#include <asio/ssl/error.hpp>
#include <string>
#include <string_view>

#include "impl/lock/transport/tls.hpp"

// TLS for a connection whose socket the caller reads and writes.

namespace ringcheck::runtime {

/// One end of one session. It works on memory, since OpenSSL's own writes to a socket would raise
/// SIGPIPE in the application.
class TlsEnd {
 public:
  /// The server's end.
  explicit TlsEnd(const TlsContext& context) : session_(new_session(context)) {
    SSL_set_bio(session_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    if (!SSL_get_rbio(session_.get()) || !SSL_get_wbio(session_.get())) throw std::bad_alloc{};
    SSL_set_accept_state(session_.get());
  }

  /// The client's end. The server's certificate has to name `host`.
  TlsEnd(const TlsContext& context, std::string host) : TlsEnd(context) {
    host_ = std::move(host);
    SSL_set_connect_state(session_.get());
    // RFC 6066 allows only a name here, and no address.
    asio::error_code is_name;
    asio::ip::make_address(host_, is_name);
    if (is_name) SSL_set_tlsext_host_name(session_.get(), host_.data());
  }

  /// Returns the bytes to send. It takes nothing from `plain` until the other end is verified.
  [[nodiscard]] std::string encrypt(std::string& plain) {
    std::size_t size = 0;
    if (shake_hands() && !plain.empty() &&
        succeeded(SSL_write_ex(session_.get(), plain.data(), plain.size(), &size))) {
      plain.clear();
    }
    BIO* const out = SSL_get_wbio(session_.get());
    std::string bytes(BIO_ctrl_pending(out), '\0');
    BIO_read_ex(out, bytes.data(), bytes.size(), &size);
    return bytes;
  }

  /// Takes bytes that were received, and returns the text that they complete.
  [[nodiscard]] std::string decrypt(std::string_view bytes) {
    std::size_t size = 0;
    BIO_write_ex(SSL_get_rbio(session_.get()), bytes.data(), bytes.size(), &size);
    std::string plain;
    std::array<char, 4096> chunk{};
    while (shake_hands() &&
           succeeded(SSL_read_ex(session_.get(), chunk.data(), chunk.size(), &size))) {
      plain.append(chunk.data(), size);
    }
    return plain;
  }

  [[nodiscard]] const SSL* session() const { return session_.get(); }
  /// Empty while the session can be used.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  /// Whether the handshake is over, and the server did not ask for this end's certificate.
  [[nodiscard]] bool anonymous() const {
    int algorithm = 0;
    return verified_ && SSL_get_signature_type_nid(session_.get(), &algorithm) != 1;
  }

 private:
  bool shake_hands() {
    // SSL_get_error needs the thread's queue of errors to be empty before each call.
    ERR_clear_error();
    if (!verified_ && failure_.empty() && succeeded(SSL_do_handshake(session_.get()))) {
      verified_ = SSL_is_server(session_.get()) == 1 || peer_is(session_.get(), host_);
      if (!verified_) failure_ = "its certificate does not name that host";
    }
    return verified_ && failure_.empty();
  }

  bool succeeded(int result) {
    if (result == 1) return true;
    const int kind = SSL_get_error(session_.get(), result);
    if (kind == SSL_ERROR_WANT_READ) return false;
    const asio::error_code error{static_cast<int>(ERR_get_error()),
                                 asio::error::get_ssl_category()};
    ERR_clear_error();
    failure_ = kind == SSL_ERROR_ZERO_RETURN ? "it has closed the connection"
                                             : explain_tls_error(session_.get(), error);
    return false;
  }

  TlsSession session_;
  std::string host_;
  bool verified_ = false;
  std::string failure_;
};

}  // namespace ringcheck::runtime

#include "impl/lock/transport/tls.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <system_error>

namespace ringcheck::runtime {
namespace {

void require_loaded(int result, const std::filesystem::path& file, std::string_view wanted) {
  if (result == 1) return;
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  const char* const reason = ERR_reason_error_string(code);
  const std::string cause = ERR_SYSTEM_ERROR(code)
                                ? std::generic_category().message(ERR_GET_REASON(code))
                                : std::string{reason != nullptr ? reason : "unreadable"};
  throw LockError(
      fmt::format("{}: cannot use it: {}; give a PEM file with {}", file.string(), cause, wanted));
}

}  // namespace

void configure_tls(SSL_CTX* context, const TlsFiles& files) {
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // A dialer takes anything that arrives after the welcome for the end of its connection.
  SSL_CTX_set_num_tickets(context, 0);
  // Without this, an encrypted key makes OpenSSL prompt on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

  require_loaded(SSL_CTX_load_verify_file(context, files.ca.c_str()), files.ca,
                 "the certificate of the cluster's authority");
  require_loaded(SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()),
                 files.certificate, "this member's certificate");
  constexpr std::string_view key = "the unencrypted key of this member's certificate";
  require_loaded(SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM),
                 files.key, key);
  require_loaded(SSL_CTX_check_private_key(context), files.key, key);
}

bool peer_is(const SSL* session, const std::string& host) {
  X509* const certificate = SSL_get0_peer_certificate(session);
  if (certificate == nullptr) return false;
  constexpr int not_an_ip_address = -2;
  const int by_address = X509_check_ip_asc(certificate, host.c_str(), 0);
  if (by_address != not_an_ip_address) return by_address == 1;
  return X509_check_host(certificate, host.c_str(), host.size(), 0, nullptr) == 1;
}

}  // namespace ringcheck::runtime

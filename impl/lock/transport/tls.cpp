#include "impl/lock/transport/tls.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <algorithm>
#include <array>
#include <asio/ssl/error.hpp>
#include <ctime>
#include <system_error>

#include "model/support/text.hpp"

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

std::chrono::sys_seconds time_of(const ASN1_TIME* time) {
  std::tm fields{};
  ASN1_TIME_to_tm(time, &fields);
  return std::chrono::sys_seconds{std::chrono::seconds{::timegm(&fields)}};
}

Validity validity_of(const X509* certificate) {
  std::array<char, 256> subject{};
  X509_NAME_oneline(X509_get_subject_name(certificate), subject.data(), subject.size());
  return {printable(subject.data()), time_of(X509_get0_notBefore(certificate)),
          time_of(X509_get0_notAfter(certificate))};
}

std::string verification_fault(const SSL* session, std::string_view peer_role) {
  const long result = SSL_get_verify_result(session);
  if (result == X509_V_OK) return {};
  if (result != X509_V_ERR_INVALID_PURPOSE) return X509_verify_cert_error_string(result);
  return fmt::format("its key usage does not allow a TLS {}", peer_role);
}

}  // namespace

TlsContext load_context(const TlsFiles& files) {
  auto loaded = std::make_shared<asio::ssl::context>(asio::ssl::context::tls);
  SSL_CTX* const context = loaded->native_handle();
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // The authority may be an intermediate. Its root is then not trusted, nor are its siblings.
  X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
  // A dialer takes anything that arrives after the welcome for the end of its connection.
  SSL_CTX_set_num_tickets(context, 0);
  // Without this, an encrypted key makes OpenSSL prompt on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

  require_loaded(SSL_CTX_load_verify_file(context, files.ca.c_str()), files.ca,
                 "the certificate of the cluster's authority");
  require_loaded(SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()),
                 files.certificate, "this machine's certificate");
  constexpr std::string_view key = "the unencrypted key of this machine's certificate";
  require_loaded(SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM),
                 files.key, key);
  require_loaded(SSL_CTX_check_private_key(context), files.key, key);
  return loaded;
}

TlsSession new_session(const TlsContext& context) {
  TlsSession session{SSL_new(context->native_handle()), SSL_free};
  if (!session) throw std::bad_alloc{};
  return session;
}

TlsTrial try_handshake(const TlsContext& client, const TlsContext& server,
                       const std::optional<std::string>& host) {
  const TlsSession dialer = new_session(client);
  const TlsSession listener = new_session(server);
  // The client goes on whatever it finds, so that the server gets to judge it too.
  SSL_set_verify(dialer.get(), SSL_VERIFY_NONE, nullptr);
  BIO* dialer_end = nullptr;
  BIO* listener_end = nullptr;
  // Room for the longest chain that OpenSSL accepts, so that each flight is written whole.
  constexpr std::size_t room = std::size_t{2} * SSL_MAX_CERT_LIST_DEFAULT;
  if (BIO_new_bio_pair(&dialer_end, room, &listener_end, room) != 1) throw std::bad_alloc{};
  SSL_set_bio(dialer.get(), dialer_end, dialer_end);
  SSL_set_bio(listener.get(), listener_end, listener_end);

  // Two round trips, and one more if the server asks for another key share.
  ERR_clear_error();
  for (int round = 0; round < 3; ++round) {
    SSL_connect(dialer.get());
    SSL_accept(listener.get());
  }
  const char* const reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();

  TlsTrial trial{host ? verification_fault(dialer.get(), "server") : "",
                 SSL_is_init_finished(listener.get()) == 1,
                 {validity_of(SSL_get_certificate(dialer.get()))}};
  if (trial.fault.empty()) trial.fault = verification_fault(listener.get(), "client");
  if (trial.fault.empty() && !trial.client_accepted) {
    trial.fault = reason != nullptr ? reason : "the handshake fails";
  }
  if (trial.fault.empty() && host && !peer_is(dialer.get(), *host)) {
    trial.fault = fmt::format("it does not name the host {}", *host);
  }
  const STACK_OF(X509)* const chain = SSL_get0_verified_chain(listener.get());
  for (int depth = 1; depth < sk_X509_num(chain); ++depth) {
    trial.chain.push_back(validity_of(sk_X509_value(chain, depth)));
  }
  return trial;
}

bool peer_is(const SSL* session, const std::string& host) {
  X509* const certificate = SSL_get0_peer_certificate(session);
  if (certificate == nullptr || X509_check_purpose(certificate, X509_PURPOSE_SSL_SERVER, 0) != 1) {
    return false;
  }
  constexpr int not_an_ip_address = -2;
  const int by_address = X509_check_ip_asc(certificate, host.c_str(), 0);
  if (by_address != not_an_ip_address) return by_address == 1;
  return X509_check_host(certificate, host.c_str(), host.size(), 0, nullptr) == 1;
}

std::string explain_tls_error(const SSL* session, const asio::error_code& error) {
  if (const long result = SSL_get_verify_result(session); result != X509_V_OK) {
    return fmt::format("its certificate is refused: {}", X509_verify_cert_error_string(result));
  }
  constexpr std::array refusals{SSL_AD_BAD_CERTIFICATE,     SSL_AD_UNSUPPORTED_CERTIFICATE,
                                SSL_AD_CERTIFICATE_EXPIRED, SSL_AD_CERTIFICATE_UNKNOWN,
                                SSL_AD_UNKNOWN_CA,          SSL_AD_DECRYPT_ERROR};
  const int alert =
      ERR_GET_REASON(static_cast<unsigned long>(error.value())) - SSL_AD_REASON_OFFSET;
  if (error.category() == asio::error::get_ssl_category() &&
      std::ranges::count(refusals, alert) > 0) {
    return fmt::format("it refuses this machine's certificate: {}",
                       SSL_alert_desc_string_long(alert));
  }
  return error.message();
}

}  // namespace ringcheck::runtime

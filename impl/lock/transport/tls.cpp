#include "impl/lock/transport/tls.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>
#include <algorithm>
#include <array>
#include <asio/ssl/error.hpp>
#include <optional>
#include <system_error>
#include <utility>

#include "impl/lock/transport/limits.hpp"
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

std::shared_ptr<asio::ssl::context> load_context(const TlsFiles& files) {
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
                 files.certificate, "this member's certificate");
  constexpr std::string_view key = "the unencrypted key of this member's certificate";
  require_loaded(SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM),
                 files.key, key);
  require_loaded(SSL_CTX_check_private_key(context), files.key, key);
  return loaded;
}

/// Changes when a file is written, replaced or given another mode, or a link to it is moved.
std::string version_of(const TlsFiles& files) {
  std::string version;
  for (const std::filesystem::path* path : {&files.ca, &files.certificate, &files.key}) {
    struct stat file{};
    ::stat(path->c_str(), &file);
    version += fmt::format("{} {} {}.{} ", file.st_ino, file.st_size, file.st_ctim.tv_sec,
                           file.st_ctim.tv_nsec);
  }
  return version;
}

/// From now, if `from` is null.
std::chrono::seconds time_between(const ASN1_TIME* from, const ASN1_TIME* to) {
  int days = 0;
  int seconds = 0;
  ASN1_TIME_diff(&days, &seconds, from, to);
  return std::chrono::days{days} + std::chrono::seconds{seconds};
}

std::optional<std::string> expiry_warning(const X509* certificate) {
  const ASN1_TIME* const end = X509_get0_notAfter(certificate);
  const auto lifetime = time_between(X509_get0_notBefore(certificate), end);
  if (time_between(nullptr, end) > std::min<std::chrono::seconds>(expiry_notice, lifetime / 4)) {
    return std::nullopt;
  }
  std::array<char, 256> subject{};
  X509_NAME_oneline(X509_get_subject_name(certificate), subject.data(), subject.size());
  std::tm when{};
  ASN1_TIME_to_tm(end, &when);
  std::array<char, 32> date{};
  std::strftime(date.data(), date.size(), "%F %R UTC", &when);
  return fmt::format("the certificate of {} expires at {}; replace its file, with no restart",
                     printable(subject.data()), date.data());
}

/// Verifies this member's certificate as the others will, and looks at each date in its chain.
void review(SSL_CTX* context, const TlsFiles& files, std::vector<std::string>& news) {
  const std::unique_ptr<X509_STORE_CTX, void (*)(X509_STORE_CTX*)> check{X509_STORE_CTX_new(),
                                                                         X509_STORE_CTX_free};
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(context, static_cast<void*>(&chain));
  if (!check || X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context),
                                    SSL_CTX_get0_certificate(context), chain) != 1) {
    throw std::bad_alloc{};
  }
  if (X509_verify_cert(check.get()) != 1) {
    ERR_clear_error();
    news.push_back(fmt::format(
        "members that trust {} will refuse {}: {}", files.ca.string(), files.certificate.string(),
        X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()))));
    return;
  }
  chain = X509_STORE_CTX_get0_chain(check.get());
  for (int depth = 0; depth < sk_X509_num(chain); ++depth) {
    if (auto warning = expiry_warning(sk_X509_value(chain, depth))) news.push_back(*warning);
  }
}

}  // namespace

Credentials::Credentials(TlsFiles files)
    : files_(std::move(files)), version_(version_of(files_)), context_(load_context(files_)) {
  // A daemon changes its folder.
  for (std::filesystem::path* path : {&files_.ca, &files_.certificate, &files_.key}) {
    *path = std::filesystem::absolute(*path);
  }
}

std::shared_ptr<asio::ssl::context> Credentials::context() const {
  const std::lock_guard held{mutex_};
  return context_;
}

void Credentials::refresh(std::vector<std::string>& news) {
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return;
  next_look_ = now + reload_period;
  if (const std::string version = version_of(files_); std::exchange(version_, version) != version) {
    try {
      auto loaded = load_context(files_);
      const std::lock_guard held{mutex_};
      context_ = std::move(loaded);
      failure_.clear();
      next_review_ = now;
      news.push_back(fmt::format("has loaded {} again", files_.certificate.string()));
    } catch (const LockError& error) {
      // Files are replaced one at a time, so this is reported only if the next look finds no
      // change.
      failure_ = error.what();
    }
  } else if (!failure_.empty()) {
    news.push_back("keeps its old certificates: " + std::exchange(failure_, {}));
  }
  if (now < next_review_) return;
  const std::size_t known = news.size();
  review(context()->native_handle(), files_, news);
  next_review_ = now + (news.size() > known ? warning_period : review_period);
}

bool peer_is(const SSL* session, const std::string& host) {
  X509* const certificate = SSL_get0_peer_certificate(session);
  if (certificate == nullptr) return false;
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
    return fmt::format("it refuses this member's certificate: {}",
                       SSL_alert_desc_string_long(alert));
  }
  return error.message();
}

}  // namespace ringcheck::runtime

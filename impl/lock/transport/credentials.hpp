#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "impl/lock/transport/tls.hpp"

// Decides when changed TLS files take the place of those in use.

namespace ringcheck::runtime {

/// A member's certificate, key and authority. They follow their files, unless the other members
/// would refuse the new ones.
class Credentials {
 public:
  /// `host` is what the certificate has to name, or nothing if it is only for a client. Throws
  /// `LockError`.
  Credentials(TlsFiles files, std::optional<std::string> host);

  /// For a new connection. Any thread may call these two.
  [[nodiscard]] TlsContext context() const;
  [[nodiscard]] CertificateStatus status() const;

  /// Loads the files again if they have changed, and adds to `news` what an operator should know.
  /// One thread calls it, as often as it likes.
  void refresh(std::vector<std::string>& news);

 private:
  using Clock = std::chrono::steady_clock;

  void load_renewal();
  /// Tests the certificate in use and any renewal, and adopts the renewal if it passes.
  void review(std::vector<std::string>& news);
  [[nodiscard]] std::string why_refused(const TlsContext& renewal, const TlsTrial& in_use) const;

  TlsFiles files_;
  std::optional<std::string> host_;
  std::string version_;  ///< Of the files, when they were last read.
  TlsContext renewal_;  ///< Loaded but not in use. It is tested again, as its dates may come right.
  std::string refusal_;  ///< Why the files are not in use.
  std::vector<std::string> warnings_;
  std::vector<std::string> reported_;
  Clock::time_point next_look_;
  Clock::time_point next_review_;
  Clock::time_point next_reminder_;

  mutable std::mutex mutex_;  ///< Held to change these two, and by other threads to read them.
  TlsContext context_;
  CertificateStatus status_;
};

}  // namespace ringcheck::runtime

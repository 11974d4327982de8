#include "impl/lock/transport/credentials.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <algorithm>
#include <ctime>
#include <utility>

#include "impl/lock/transport/limits.hpp"

namespace ringcheck::runtime {
namespace {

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

std::chrono::seconds time_until(std::chrono::sys_seconds time) {
  return time - std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

bool expires_soon(const Validity& it) {
  return time_until(it.until) <=
         std::min<std::chrono::seconds>(expiry_notice, (it.until - it.from) / 4);
}

std::string expiry_warning(const Validity& it) {
  const std::time_t until = it.until.time_since_epoch().count();
  return fmt::format(
      "the certificate of {} expires at {:%F %R} UTC; replace its file, with no restart",
      it.subject, fmt::gmtime(until));
}

}  // namespace

Credentials::Credentials(TlsFiles files, std::optional<std::string> host)
    : files_(std::move(files)),
      host_(std::move(host)),
      version_(version_of(files_)),
      context_(load_context(files_)) {
  // A daemon changes its folder.
  for (std::filesystem::path* path : {&files_.ca, &files_.certificate, &files_.key}) {
    *path = std::filesystem::absolute(*path);
  }
  std::vector<std::string> none;
  review(none);
}

TlsContext Credentials::context() const {
  const std::lock_guard held{mutex_};
  return context_;
}

CertificateStatus Credentials::status() const {
  const std::lock_guard held{mutex_};
  return status_;
}

void Credentials::refresh(std::vector<std::string>& news) {
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return;
  next_look_ = now + reload_period;
  const std::string version = version_of(files_);
  const bool changed = std::exchange(version_, version) != version;
  if (changed) load_renewal();
  if (changed || now >= next_review_) review(news);
  // Files are replaced one at a time, so a fault counts only if the next look finds no change.
  if (changed) return;

  std::vector<std::string> warnings = warnings_;
  if (!refusal_.empty()) warnings.push_back("keeps its old certificates: " + refusal_);
  if (now >= next_reminder_) {
    reported_.clear();
    next_reminder_ = now + warning_period;
  }
  for (const std::string& warning : warnings) {
    if (std::ranges::count(reported_, warning) == 0) news.push_back(warning);
  }
  reported_ = std::move(warnings);
  const std::lock_guard held{mutex_};
  status_.refused_renewal = refusal_;
}

void Credentials::load_renewal() try {
  renewal_ = load_context(files_);
} catch (const LockError& error) {
  renewal_ = nullptr;
  refusal_ = error.what();
}

void Credentials::review(std::vector<std::string>& news) {
  TlsTrial trial = try_handshake(context_, context_, host_);
  TlsContext chosen = context_;
  if (renewal_) refusal_ = why_refused(renewal_, trial);
  if (renewal_ && refusal_.empty()) {
    chosen = std::exchange(renewal_, nullptr);
    trial = try_handshake(chosen, chosen, host_);
    news.push_back(fmt::format("has loaded {} again", files_.certificate.string()));
  }

  CertificateStatus status{std::ranges::min(trial.chain, {}, &Validity::until).until};
  warnings_.clear();
  if (!trial.fault.empty()) {
    status.problem = fmt::format("peers that trust {} will refuse {}: {}", files_.ca.string(),
                                 files_.certificate.string(), trial.fault);
    warnings_.push_back(status.problem);
  }
  for (const Validity& it : trial.chain) {
    if (trial.fault.empty() && expires_soon(it)) warnings_.push_back(expiry_warning(it));
  }
  const std::chrono::seconds left = time_until(status.expires);
  const std::chrono::seconds pause = left.count() < 0 ? review_period : left;
  next_review_ = Clock::now() + (renewal_ ? reload_period : std::min(pause, review_period));

  const std::lock_guard held{mutex_};
  context_ = std::move(chosen);
  if (!refusal_.empty()) status.refused_renewal = std::move(status_.refused_renewal);
  status_ = std::move(status);
}

std::string Credentials::why_refused(const TlsContext& renewal, const TlsTrial& in_use) const {
  const std::string fault = try_handshake(renewal, renewal, host_).fault;
  // A fault that both have costs nothing, and the others may trust more than this member's `ca`.
  if (!fault.empty() && fault != in_use.fault) {
    return fmt::format("the others would refuse {}: {}; mend that before this member restarts",
                       files_.certificate.string(), fault);
  }
  // The files in use stand for those of the others. A move to a new authority goes through a `ca`
  // that holds both, so either the old or the new `ca` accepts both certificates.
  if (in_use.fault.empty() && !try_handshake(context_, renewal, host_).client_accepted &&
      !try_handshake(renewal, context_, host_).client_accepted) {
    return fmt::format(
        "the others would refuse {}: it comes from another authority; put both authorities in {} "
        "on every member first",
        files_.certificate.string(), files_.ca.string());
  }
  return {};
}

}  // namespace ringcheck::runtime

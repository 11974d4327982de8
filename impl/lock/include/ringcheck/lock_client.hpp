#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <ringcheck/lock.hpp>

// Named locks for a process that is no member. It asks one that `ringcheck serve` runs.

namespace ringcheck {

namespace runtime {
class ClientRuntime;
}  // namespace runtime

/// Give `servers` or `state_dir`.
struct ClientOptions {
  /// HOST:PORT of each member's `--client-listen`, in the order to try them.
  std::vector<std::string> servers{};
  /// The folder of a member on this machine.
  std::filesystem::path state_dir{};
  /// A client's certificate. Beyond loopback it needs this, or else `insecure`.
  std::optional<TlsFiles> tls{};
  bool insecure = false;
};

/// It does not vote, so it may come and go. If its member fails, its guards are lost, and its
/// waiting requests move to the next member. Any thread may call it. In a forked child it counts as
/// closed, as a `Lock` does.
class LockClient {
 public:
  /// Tries each member once. If none answers, it tries again whenever a lock is wanted.
  ///
  /// Throws: `LockError` for a bad option, or if each member refuses this client.
  explicit LockClient(const ClientOptions& options);
  LockClient(const LockClient&) = delete;
  LockClient& operator=(const LockClient&) = delete;
  ~LockClient() { close(); }

  /// `ringcheck status NAME` shows the holder's `value`, such as the address of a leader.
  ///
  /// Throws: `LockError` unless the name is 1 to 200 bytes, and the value up to 1,024, of UTF-8
  ///         with no control character.
  [[nodiscard]] NamedLock named(std::string name, std::string value = {});

  /// For people: why it has no member that serves, as of its last attempt. Empty if it has one.
  [[nodiscard]] std::string problem() const;

  /// A guard that is still held is lost, and the next holder waits until its time is over. Each way
  /// to acquire then throws `LockError`. Later calls do nothing.
  void close() noexcept;

 private:
  std::shared_ptr<runtime::ClientRuntime> runtime_;
};

}  // namespace ringcheck

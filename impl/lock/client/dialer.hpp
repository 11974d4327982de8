#pragma once

#include <memory>
#include <string>
#include <vector>

#include <ringcheck/lock_client.hpp>

#include "impl/lock/claims.hpp"
#include "impl/lock/client/member_link.hpp"
#include "impl/lock/transport/address.hpp"

namespace ringcheck::runtime {

class Credentials;

/// No member answers, or none can serve. It is worth trying again.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What a client says of itself in its `hello`.
[[nodiscard]] Claimant this_process();

/// Connects a client to one of its members. It starts no thread, so `ringcheck lock` can fork.
class MemberDialer {
 public:
  /// Throws `LockError` for bad options.
  explicit MemberDialer(const ClientOptions& options);

  [[nodiscard]] std::size_t members() const { return std::max<std::size_t>(servers_.size(), 1); }

  /// Tries each member once, starting after the last that it returned. Returns the first that
  /// serves, or else the first that answers. It gives up at `deadline`, or when `interrupt` is
  /// readable.
  ///
  /// Throws: `LockError` if each member refuses this client, and otherwise `Unavailable`.
  [[nodiscard]] MemberLink dial(Time deadline, int interrupt = -1);

 private:
  [[nodiscard]] MemberLink dial_folder(Time deadline, int interrupt) const;
  [[nodiscard]] MemberLink dial_server(const Address& server, Time deadline, int interrupt) const;

  std::filesystem::path state_dir_;
  std::vector<Address> servers_;
  std::shared_ptr<Credentials> tls_;
  bool insecure_;
  std::size_t next_ = 0;
  /// It is short at first, so that one silent member does not use up a caller's time.
  Duration patience_;
};

}  // namespace ringcheck::runtime

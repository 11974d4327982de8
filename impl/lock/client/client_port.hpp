#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <ringcheck/transport.hpp>

#include "impl/lock/client/channel.hpp"

namespace ringcheck::runtime {

class Credentials;

/// The TCP port at which a member takes clients. It has TLS if the member has, with the same files.
class ClientPort {
 public:
  /// Throws `LockError`.
  ClientPort(const std::string& address, const TcpOptions& member);

  [[nodiscard]] int descriptor() const { return socket_.get(); }
  /// Throws `std::system_error`.
  [[nodiscard]] Channel accept();
  /// Why a client whose first line has come is refused. Empty if it is not.
  [[nodiscard]] std::string refusal_of(const Channel& client) const;

 private:
  std::vector<std::string> member_hosts_;
  std::shared_ptr<Credentials> tls_;
  PrivateDescriptor socket_;
};

/// The next connection to `listener`. Throws `std::system_error`.
[[nodiscard]] PrivateDescriptor accept_from(int listener);

}  // namespace ringcheck::runtime

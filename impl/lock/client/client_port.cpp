#include "impl/lock/client/client_port.hpp"

#include <fmt/format.h>

#include "impl/lock/transport/credentials.hpp"
#include "impl/lock/transport/socket.hpp"
#include "impl/lock/transport/tls_end.hpp"

namespace ringcheck::runtime {

ClientPort::ClientPort(const std::string& address, const TcpOptions& member)
    : socket_(listen_on(parse_address(address), member.tls || member.insecure).second) {
  for (const std::string& peer : member.peers) member_hosts_.push_back(parse_address(peer).host);
  const NodeId self = checked_id(member.id, member.peers.size());
  if (member.tls) tls_ = std::make_shared<Credentials>(*member.tls, member_hosts_[self.index()]);
}

Channel ClientPort::accept() {
  PrivateDescriptor socket = accept_from(socket_.get());
  tune_for_lines(socket.get());
  if (!tls_) return Channel{std::move(socket)};
  std::vector<std::string> told_by_the_transport;
  tls_->refresh(told_by_the_transport);
  return Channel{std::move(socket), std::make_shared<TlsEnd>(tls_->context())};
}

// Whoever has such a certificate can break the lock, so it must not be what clients are given.
std::string ClientPort::refusal_of(const Channel& client) const {
  for (const std::string& host : member_hosts_) {
    if (client.tls() == nullptr || !peer_is(client.tls()->session(), host)) continue;
    return fmt::format(
        "this certificate could act as the member {}; give each client one with "
        "extendedKeyUsage=clientAuth",
        host);
  }
  return {};
}

PrivateDescriptor accept_from(int listener) {
  return PrivateDescriptor{
      [=] { return ::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); }};
}

}  // namespace ringcheck::runtime

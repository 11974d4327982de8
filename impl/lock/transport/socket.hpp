#pragma once

#include <sys/socket.h>
#include <memory>
#include <utility>

#include <ringcheck/transport.hpp>

#include "impl/lock/transport/resolver.hpp"
#include "model/support/fork.hpp"

// Keeps the sockets of the TCP and Redis transports, and the transports themselves, out of child
// processes.

namespace ringcheck::runtime {

/// A socket for `endpoint` that never blocks. Throws `std::system_error`.
[[nodiscard]] inline PrivateDescriptor open_socket(const Endpoint& endpoint) {
  return PrivateDescriptor{[&] {
    return ::socket(endpoint.protocol().family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  }};
}

/// An Asio socket or acceptor on a `PrivateDescriptor`. Asio's own would be inherited.
template <class Base>
class PrivateSocket : public Base {
 public:
  using Base::Base;
  ~PrivateSocket() { close(); }

  void adopt(const Endpoint& endpoint, PrivateDescriptor descriptor) {
    Base::assign(endpoint.protocol(), descriptor.get());
    descriptor_ = std::move(descriptor);
  }
  void close() {
    asio::error_code not_open;
    Base::release(not_open);
    descriptor_ = {};
  }

 private:
  PrivateDescriptor descriptor_;
};

/// A transport that a forked child can neither use nor destroy. Its mutexes may have been locked at
/// the fork, and its epoll instance is still the parent's.
class PrivateTransport final : public Transport {
 public:
  explicit PrivateTransport(std::unique_ptr<Transport> inner)
      : Transport(inner->self(), inner->nodes()), inner_(std::move(inner)) {}
  ~PrivateTransport() override {
    if (owner_.inherited()) std::ignore = inner_.release();
  }

  void send(NodeId to, std::string_view frame) override { inner().send(to, frame); }
  void poll(std::chrono::nanoseconds limit, Receiver& receiver) override {
    inner().poll(limit, receiver);
  }
  void wake() override {
    if (!owner_.inherited()) inner_->wake();
  }

 private:
  Transport& inner() {
    if (!owner_.inherited()) return *inner_;
    throw LockError("this transport was made before fork(); make one in the process that uses it");
  }

  ProcessTag owner_;
  std::unique_ptr<Transport> inner_;
};

}  // namespace ringcheck::runtime

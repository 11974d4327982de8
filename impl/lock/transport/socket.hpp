#pragma once

#include <fmt/format.h>
#include <sys/socket.h>
#include <atomic>
#include <memory>
#include <mutex>
#include <system_error>
#include <tuple>
#include <utility>

#include <ringcheck/transport.hpp>

#include "impl/lock/transport/resolver.hpp"
#include "model/support/descriptor.hpp"
#include "model/support/fork.hpp"

// Keeps the TCP and Redis transports and their sockets, once they are in use, out of child
// processes.

namespace ringcheck::runtime {

/// A socket for `endpoint` that never blocks. Throws `std::system_error`.
[[nodiscard]] inline PrivateDescriptor open_socket(const Endpoint& endpoint) {
  return PrivateDescriptor{[&] {
    return ::socket(endpoint.protocol().family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  }};
}

/// Listens on the first of the host's addresses that this machine has, which must be a loopback
/// address unless `anywhere`. Throws `LockError`.
[[nodiscard]] inline std::pair<Endpoint, PrivateDescriptor> listen_on(const Address& address,
                                                                      bool anywhere) {
  std::error_code failure;
  try {
    for (const Endpoint& endpoint : look_up(address)) {
      if (!anywhere && !endpoint.address().is_loopback()) {
        throw LockError(fmt::format("{} {}", address.text(), beyond_loopback));
      }
      try {
        PrivateDescriptor socket = open_socket(endpoint);
        const int yes = 1;
        require_success(
            ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
            ::bind(socket.get(), endpoint.data(), static_cast<socklen_t>(endpoint.size())) == 0 &&
            ::listen(socket.get(), SOMAXCONN) == 0);
        return {endpoint, std::move(socket)};
      } catch (const std::system_error& error) {
        failure = error.code();
      }
      // A port that is in use may mean that this member is running already.
      if (failure.value() != EADDRNOTAVAIL && failure.value() != EAFNOSUPPORT) break;
    }
  } catch (const std::system_error& error) {
    failure = error.code();
  }
  throw LockError(
      fmt::format("cannot listen on {}: {}; give an address of this machine with a free port",
                  address.text(), failure.message()));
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
  void set_inheritable(bool inheritable) { descriptor_.set_inheritable(inheritable); }

 private:
  PrivateDescriptor descriptor_;
};

/// A transport that can move to a forked child for as long as it has not been used.
class SocketTransport : public Transport {
 public:
  /// Called in a child that has inherited it unused. Replaces what it still shares with the parent.
  virtual void after_fork() = 0;
  /// Called at its first use. From then on, no child may get any of its sockets.
  virtual void keep_from_children() {}

 protected:
  using Transport::Transport;
};

/// Gives a transport to the first process that uses it, so that a daemon can bind and then fork.
/// A later child can neither use nor destroy it: its mutexes may have been locked at the fork, and
/// its epoll instance is still the parent's.
class PrivateTransport final : public Transport {
 public:
  explicit PrivateTransport(std::unique_ptr<SocketTransport> inner)
      : Transport(inner->self(), inner->nodes()), inner_(std::move(inner)) {}
  ~PrivateTransport() override {
    if (!owner_.inherited()) return;
    try {
      if (!used_) {
        inner_->after_fork();
        return;
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it is leaked instead.
    }
    std::ignore = inner_.release();
  }

  void set_lock_name(std::string_view name) override { inner().set_lock_name(name); }
  void send(NodeId to, std::string_view frame) override { inner().send(to, frame); }
  void poll(std::chrono::nanoseconds limit, Receiver& receiver) override {
    inner().poll(limit, receiver);
  }
  void wake() override {
    if (!used_by_parent()) inner().wake();
  }
  [[nodiscard]] std::optional<CertificateStatus> certificate_status() const override {
    return used_by_parent() ? std::nullopt : inner_->certificate_status();
  }

 private:
  [[nodiscard]] bool used_by_parent() const { return used_ && owner_.inherited(); }

  Transport& inner() {
    if (used_by_parent()) {
      throw LockError("this transport was in use before fork(); make a new one here");
    }
    std::call_once(first_use_, [this] {
      if (owner_.inherited()) inner_->after_fork();
      owner_ = {};
      inner_->keep_from_children();
      used_ = true;
    });
    return *inner_;
  }

  ProcessTag owner_;
  std::once_flag first_use_;
  std::atomic<bool> used_ = false;
  std::unique_ptr<SocketTransport> inner_;
};

}  // namespace ringcheck::runtime

#pragma once

#include <asio/ip/tcp.hpp>
#include <chrono>
#include <deque>
#include <future>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "impl/lock/transport/address.hpp"

// Turns a host's name into the addresses to connect to, without ever blocking the lock.

namespace ringcheck::runtime {

using Endpoint = asio::ip::tcp::endpoint;

struct Lookup {
  std::vector<Endpoint> endpoints;
  std::error_code error;
};

/// Blocks for as long as the system's resolver takes. Throws `std::system_error`.
[[nodiscard]] std::vector<Endpoint> look_up(const Address& address);

/// Says which address of one host to try next. A dial is a series of attempts, which ends when one
/// succeeds or every address has failed.
///
/// Each dial looks the name up again. `getaddrinfo` cannot be cancelled, so that happens on a
/// detached thread, one lookup at a time. While the answer is slow the last one is used, as in
/// serve-stale DNS (RFC 8767).
class Resolver {
 public:
  struct Attempt {
    Endpoint endpoint;
    /// When to call it failed, if the other end has not answered in its own protocol.
    std::chrono::steady_clock::time_point deadline;
  };

  explicit Resolver(Address address) : address_(std::move(address)) {}

  /// Nothing while a lookup is awaited: ask again soon. Throws `std::system_error` if the name has
  /// no address, which counts as an attempt that has failed.
  [[nodiscard]] std::optional<Attempt> next();
  void succeeded();
  /// Returns why the whole dial has failed, or nothing if there is more to try.
  [[nodiscard]] std::optional<std::string> failed(const std::string& cause);

  [[nodiscard]] const Address& address() const { return address_; }

 private:
  struct Candidate {
    Endpoint endpoint;
    bool tried_briefly = false;
  };

  /// Returns whether `known_` is as fresh as is worth waiting for.
  bool refresh();

  Address address_;
  std::future<Lookup> lookup_;
  std::chrono::steady_clock::time_point stale_from_;
  std::vector<Endpoint> known_;
  Endpoint last_good_;

  // The current dial.
  std::deque<Candidate> candidates_;
  Attempt attempt_;
  bool brief_ = false;
  std::set<std::string> causes_;
};

}  // namespace ringcheck::runtime

#pragma once

#include <cstddef>
#include <string>
#include <vector>

// Replaces `getaddrinfo` in the program that links it, so that no test asks a real name server.

namespace ringcheck::run {

/// A name that resolves while this object lives.
class HostName {
 public:
  /// `addresses` are numeric and on loopback, and are answered in this order.
  explicit HostName(std::vector<std::string> addresses = {"127.0.0.1"});
  HostName(const HostName&) = delete;
  HostName& operator=(const HostName&) = delete;
  ~HostName();

  void move_to(std::vector<std::string> addresses) const;
  /// From now on a lookup hangs until this object is destroyed, or for `ample` time.
  void hang() const;
  /// How many lookups are hanging.
  [[nodiscard]] std::size_t hanging() const;
  [[nodiscard]] std::string with_port(unsigned port) const {
    return name_ + ":" + std::to_string(port);
  }

 private:
  std::string name_;
};

}  // namespace ringcheck::run

#pragma once

#include <string>

#include <ringcheck/lock.hpp>

// `ringcheck serve`: a member that takes named locks on behalf of its clients.

namespace ringcheck::run {

struct ServePlan {
  const AnyModel* protocol = nullptr;
  TcpOptions tcp;
  LockOptions options;
  std::string allowed_group;
  std::string client_listen;  ///< Empty if it takes no clients over TCP.
};

/// Returns after SIGINT, SIGTERM or SIGHUP, once its clients' jobs have ended.
///
/// Requires: this process has one thread.
/// Throws:   `std::runtime_error` if the member cannot start, or has stopped for good.
void serve(const ServePlan& plan);

}  // namespace ringcheck::run

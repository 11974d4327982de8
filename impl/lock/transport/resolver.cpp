#include "impl/lock/transport/resolver.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <asio/io_context.hpp>
#include <system_error>
#include <thread>
#include <utility>

#include "impl/lock/transport/limits.hpp"

namespace ringcheck::runtime {

namespace {

/// It may return while the process exits. It must not throw then, because the text of an exception
/// comes from a static object of Asio's.
Lookup try_to_look_up(const Address& address) {
  asio::io_context unused;
  asio::error_code error;
  const auto found =
      asio::ip::tcp::resolver{unused}.resolve(address.host, std::to_string(address.port), error);
  return {{found.begin(), found.end()}, error};
}

}  // namespace

std::vector<Endpoint> look_up(const Address& address) {
  Lookup found = try_to_look_up(address);
  if (found.error) throw std::system_error{found.error, "resolve"};
  return std::move(found.endpoints);
}

bool Resolver::refresh() {
  asio::error_code not_numeric;
  if (const auto numeric = asio::ip::make_address(address_.host, not_numeric); !not_numeric) {
    known_ = {{numeric, address_.port}};
    return true;
  }
  const auto now = std::chrono::steady_clock::now();
  if (!lookup_.valid()) {
    std::packaged_task<Lookup(const Address&)> task{try_to_look_up};
    auto answer = task.get_future();
    std::thread{std::move(task), address_}.detach();
    lookup_ = std::move(answer);
    stale_from_ = now + lookup_wait;
  }
  if (lookup_.wait_for(std::chrono::seconds{0}) != std::future_status::ready) {
    return !known_.empty() && now >= stale_from_;
  }
  Lookup found = lookup_.get();
  // An outage of the name server says nothing against the old addresses.
  if (found.error != asio::error::host_not_found_try_again) known_ = std::move(found.endpoints);
  if (found.error && known_.empty()) throw std::system_error{found.error, "resolve"};
  return true;
}

std::optional<Resolver::Attempt> Resolver::next() {
  brief_ = false;
  if (candidates_.empty()) {
    if (!refresh()) return std::nullopt;
    for (const Endpoint& endpoint : known_) {
      candidates_.insert(endpoint == last_good_ ? candidates_.begin() : candidates_.end(),
                         {endpoint});
    }
  }
  const Candidate candidate = candidates_.at(0);
  candidates_.pop_front();
  brief_ = !candidate.tried_briefly && !candidates_.empty();
  attempt_ = {candidate.endpoint,
              std::chrono::steady_clock::now() + (brief_ ? brief_attempt : stall_limit)};
  return attempt_;
}

void Resolver::succeeded() {
  last_good_ = attempt_.endpoint;
  candidates_.clear();
  causes_.clear();
}

std::optional<std::string> Resolver::failed(const std::string& cause) {
  // It may only be slow, so it gets the full time once the others have had their turn.
  if (brief_ && std::chrono::steady_clock::now() >= attempt_.deadline) {
    candidates_.push_back({attempt_.endpoint, true});
  }
  causes_.insert(cause);
  if (!candidates_.empty()) return std::nullopt;
  return fmt::to_string(fmt::join(std::exchange(causes_, {}), ", or "));
}

}  // namespace ringcheck::runtime

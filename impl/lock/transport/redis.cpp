#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <algorithm>
#include <array>
#include <mutex>
#include <system_error>
#include <utility>

#include <ringcheck/transport.hpp>

#include "impl/lock/transport/address.hpp"
#include "impl/lock/transport/credentials.hpp"
#include "impl/lock/transport/limits.hpp"
#include "impl/lock/transport/redis_connection.hpp"
#include "impl/lock/transport/resolver.hpp"
#include "impl/lock/transport/socket.hpp"

// The link from node I to node J is the list PREFIX:I:J, or PREFIX:I:J:NAME for a lock with a name.
// A member pushes on one connection and blocks in BLPOP on another.

namespace ringcheck {
namespace runtime {
namespace {

/// An error of the server's, with what to do about it if it is one that a wrong server gives.
std::string with_advice(const std::string& error) {
  const std::string code = error.substr(0, error.find(' '));
  if (code == "READONLY" || code == "MASTERDOWN") {
    return fmt::format("it is a replica ({}); name its primary", code);
  }
  if (code == "MOVED" || code == "ASK" || code == "CROSSSLOT" || code == "CLUSTERDOWN") {
    return fmt::format("it is in cluster mode ({}); name a server that stands alone", code);
  }
  if (code == "NOPERM") return error + "; allow PING, RPUSH, LTRIM, EXPIRE and BLPOP on PREFIX:*";
  return error;
}

void push(RedisConnection& connection, std::string_view list, std::string_view frame) {
  connection.command({"RPUSH", list, frame});
  // The list of a member that is down must neither grow for ever nor outlive the cluster.
  connection.command({"LTRIM", list, "-256", "-1"});
  connection.command({"EXPIRE", list, "60"});
}

class RedisTransport final : public SocketTransport {
 public:
  explicit RedisTransport(const RedisOptions& options)
      : SocketTransport(checked_id(options.id, options.nodes), options.nodes),
        resolver_(parse_address(options.server)),
        options_(options) {
    if (options.tls) tls_.emplace(*options.tls, std::nullopt);
    if (!options.prefix.empty()) name_lists({});
    std::optional<std::string> failure;
    while (!(failure = keep_connected()) && state_ != DialState::connected) exchange(redial_pause);
    // A server that is loading its data is the right one, and `poll` goes on trying it.
    if (!failure || failure->find("LOADING ") != std::string::npos) return;
    const bool advised = failure->find(';') != std::string::npos;
    throw LockError(*failure + (advised ? "" : "; check the address, the server and its password"));
  }

  ~RedisTransport() override {
    popper_ = {};
    const auto end = SteadyClock::now() + linger_limit;
    while (pusher_.open() && pusher_.unanswered() > 0 && SteadyClock::now() < end) {
      exchange(redial_pause);
    }
  }

  void set_lock_name(std::string_view name) override {
    if (!name.empty()) name_lists(fmt::format(":{}", name));
    require_lists();
  }

  void send(NodeId to, std::string_view frame) override {
    require_lists();
    const std::string& list = outgoing_.at(to.index());
    const std::lock_guard held{mutex_};
    if (!pusher_.open() || pusher_.backlog() >= backlog_limit) return;
    push(pusher_, list, frame);
    pusher_.flush();
    if (pusher_.backlog() > 0) wake();
  }

  void poll(std::chrono::nanoseconds limit, Receiver& receiver) override {
    require_lists();
    std::vector<std::string> news;
    if (tls_) tls_->refresh(news);
    for (std::string& text : news) receiver.trouble(std::move(text));
    const auto failure = keep_connected();
    if (failure && std::exchange(last_trouble_, *failure) != *failure) receiver.trouble(*failure);
    if (state_ == DialState::connected) {
      pop();
    } else {
      limit = std::min<std::chrono::nanoseconds>(limit, redial_pause);
    }
    for (const Reply& reply : exchange(limit)) {
      if (reply->type == REDIS_REPLY_ARRAY && reply->elements == 2) deliver(*reply, receiver);
    }
  }

  void wake() override { ::eventfd_write(wake_signal_.get(), 1); }

  [[nodiscard]] std::optional<CertificateStatus> certificate_status() const override {
    return tls_ ? std::optional{tls_->status()} : std::nullopt;
  }

  /// The child has none of the parent's descriptors, so its first `poll` connects again.
  void after_fork() override {
    disconnect({});
    wake_signal_ = open_wake_signal();
  }

 private:
  enum class DialState : std::uint8_t { disconnected, dialing, connected };

  static PrivateDescriptor open_wake_signal() {
    return PrivateDescriptor{[] { return ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }};
  }

  [[nodiscard]] std::string_view prefix() const {
    return options_.prefix.empty() ? std::string_view{"ringcheck"} : options_.prefix;
  }

  void name_lists(std::string_view suffix) {
    outgoing_.clear();
    incoming_.clear();
    for (std::size_t other = 0; other < nodes(); ++other) {
      outgoing_.push_back(fmt::format("{}:{}:{}{}", prefix(), options_.id, other, suffix));
      incoming_.push_back(fmt::format("{}:{}:{}{}", prefix(), other, options_.id, suffix));
    }
    turns_.assign(incoming_.begin(), incoming_.end());
  }

  /// Members that start with no state have only their options to tell their own cluster by.
  void require_lists() const {
    if (!incoming_.empty()) return;
    throw LockError(
        "this lock could take the frames of another application on the same Redis; set "
        "RedisOptions::prefix to a word of its own, the same on all members");
  }

  /// Waits up to `limit` to read or write on either connection. Returns the popper's replies.
  std::vector<Reply> exchange(std::chrono::nanoseconds limit) {
    std::unique_lock held{mutex_};
    std::array<pollfd, 3> interests{
        {pusher_.interest(), popper_.interest(), {wake_signal_.get(), POLLIN, 0}}};
    held.unlock();
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(poll_time(limit));
    ::poll(interests.data(), interests.size(), static_cast<int>(wait.count()));
    if (eventfd_t wakes = 0; interests[2].revents != 0) ::eventfd_read(wake_signal_.get(), &wakes);
    held.lock();
    pusher_.advance(interests[0]);
    held.unlock();
    return popper_.advance(interests[1]);
  }

  /// Takes the next step towards two open connections. They are made and dropped together, so that
  /// both go to the same address. Returns a failure that is worth reporting.
  std::optional<std::string> keep_connected() {
    const std::lock_guard held{mutex_};
    if (state_ == DialState::disconnected)
      return SteadyClock::now() < next_dial_ ? std::nullopt : dial();
    if (!pusher_.open()) return disconnect(pusher_.failure());
    if (!popper_.open()) return disconnect(popper_.failure());
    if (state_ == DialState::connected) return std::nullopt;
    if (pusher_.anonymous() && options_.password.empty() && needs_protection_) {
      return disconnect(
          "it asks for no certificate, so anyone who can connect could break the lock; set "
          "tls-auth-clients or a password on it");
    }
    if (pusher_.established() && popper_.established()) {
      state_ = DialState::connected;
      resolver_.succeeded();
      pause_ = redial_pause;
    } else if (SteadyClock::now() >= dial_deadline_) {
      return disconnect("it does not answer");
    }
    return std::nullopt;
  }

  std::optional<std::string> dial() try {
    if (const auto attempt = resolver_.next()) {
      // A name may come to stand for another address, so each one is tested.
      needs_protection_ = !attempt->endpoint.address().is_loopback() && !options_.insecure;
      if (needs_protection_ && !tls_) return disconnect(fmt::format("it {}", beyond_loopback));
      pusher_ = connect(attempt->endpoint);
      popper_ = connect(attempt->endpoint);
      probe();
      dial_deadline_ = attempt->deadline;
      state_ = DialState::dialing;
    }
    return std::nullopt;
  } catch (const std::system_error& error) {
    return disconnect(error.code().message());
  }

  [[nodiscard]] RedisConnection connect(const Endpoint& server) const {
    std::optional<TlsEnd> client;
    if (tls_) client.emplace(tls_->context(), resolver_.address().host);
    return {server, options_, std::move(client)};
  }

  /// Tries each command that the links need, on lists that no link uses. A replica, a cluster and a
  /// user who lacks a permission would all answer PING, and fail only later.
  void probe() {
    const std::string pushed = fmt::format("{}:{}:probe", prefix(), options_.id);
    const std::string empty = fmt::format("{}:probe:{}", prefix(), options_.id);
    push(pusher_, pushed, "");
    pusher_.command({"BLPOP", pushed, empty, "1"});
    pusher_.command({"PING"});
    popper_.command({"PING"});
  }

  std::optional<std::string> disconnect(const std::string& error) {
    const std::string cause = with_advice(error);
    const bool was_connected =
        std::exchange(state_, DialState::disconnected) == DialState::connected;
    const std::optional<std::string> failure = was_connected ? cause : resolver_.failed(cause);
    pusher_ = {};
    popper_ = {};
    next_dial_ = SteadyClock::now() + (failure ? pause_ : redial_pause);
    if (!failure) return std::nullopt;
    pause_ = std::min(2 * pause_, longest_redis_pause);
    return fmt::format("cannot use Redis at {}: {}", resolver_.address().text(), *failure);
  }

  void pop() {
    // The server runs these in order, so a burst of frames comes in one round trip.
    constexpr std::ptrdiff_t pops_ahead = 64;
    if (popper_.unanswered() > pops_ahead / 2) return;
    while (popper_.unanswered() < pops_ahead) {
      // BLPOP serves the first list that has a frame, so they take turns to be first.
      std::ranges::rotate(turns_, turns_.begin() + 1);
      std::vector<std::string_view> words{"BLPOP"};
      words.insert(words.end(), turns_.begin(), turns_.end());
      words.emplace_back("1");  // In seconds: short, so that silence means a dead connection.
      popper_.command(words);
    }
    popper_.flush();
  }

  void deliver(const redisReply& popped, Receiver& receiver) {
    const auto text = [&](std::size_t place) {
      return std::string_view{popped.element[place]->str, popped.element[place]->len};
    };
    const auto list = std::ranges::find(incoming_, text(0));
    if (list == incoming_.end() || text(1).size() > max_frame) return;
    const NodeId from{static_cast<std::size_t>(list - incoming_.begin())};
    if (receiver.receive(from, text(1))) last_trouble_.clear();
  }

  Resolver resolver_;
  RedisOptions options_;
  std::optional<Credentials> tls_;
  std::vector<std::string> outgoing_;
  std::vector<std::string> incoming_;
  PrivateDescriptor wake_signal_ = open_wake_signal();

  std::mutex mutex_;  ///< Guards `pusher_`. The rest belongs to the polling thread.
  RedisConnection pusher_;
  RedisConnection popper_;
  DialState state_ = DialState::disconnected;
  bool needs_protection_ = false;  ///< Of the address that was last dialed.
  SteadyClock::time_point dial_deadline_;
  std::vector<std::string_view> turns_;
  SteadyClock::time_point next_dial_;
  std::chrono::milliseconds pause_ = redial_pause;
  std::string last_trouble_;
};

}  // namespace
}  // namespace runtime

std::unique_ptr<Transport> redis_transport(const RedisOptions& options) {
  return std::make_unique<runtime::PrivateTransport>(
      std::make_unique<runtime::RedisTransport>(options));
}

}  // namespace ringcheck

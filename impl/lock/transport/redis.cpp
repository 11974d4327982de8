#include <fmt/format.h>
#include <hiredis/hiredis.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <mutex>
#include <system_error>
#include <utility>

#include <ringcheck/transport.hpp>

#include "impl/lock/transport/address.hpp"
#include "impl/lock/transport/limits.hpp"
#include "impl/lock/transport/resolver.hpp"
#include "impl/lock/transport/socket.hpp"

// The link from node I to node J is the list PREFIX:I:J. A member pushes on one connection and
// blocks in BLPOP on another.

namespace ringcheck {
namespace runtime {
namespace {

using SteadyClock = std::chrono::steady_clock;
using Reply = std::unique_ptr<redisReply, decltype([](redisReply* it) { freeReplyObject(it); })>;
using ReplyReader =
    std::unique_ptr<redisReader, decltype([](redisReader* it) { redisReaderFree(it); })>;

/// A connection that never blocks. hiredis only formats and parses: its own connections block on a
/// name lookup, leak into children, and raise SIGPIPE in the application.
class RedisConnection {
 public:
  RedisConnection() = default;
  /// Throws `std::system_error`.
  RedisConnection(const Endpoint& server, const std::string& password)
      : socket_(open_socket(server)), reader_(redisReaderCreate()) {
    if (!reader_) throw std::bad_alloc{};
    const int yes = 1;
    ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    if (::connect(socket_.get(), server.data(), static_cast<socklen_t>(server.size())) != 0 &&
        errno != EINPROGRESS) {
      throw std::system_error(errno, std::generic_category());
    }
    if (!password.empty()) command({"AUTH", password});
    command({"PING"});
  }

  [[nodiscard]] bool open() const { return reader_ && failure_.empty(); }
  /// Whether the server has answered PING.
  [[nodiscard]] bool established() const { return established_; }
  [[nodiscard]] const std::string& failure() const { return failure_; }
  [[nodiscard]] std::ptrdiff_t unanswered() const { return unanswered_; }
  [[nodiscard]] std::size_t backlog() const { return unsent_.size(); }
  [[nodiscard]] pollfd interest() const {
    return {open() ? socket_.get() : -1, static_cast<short>(POLLIN | (backlog() > 0 ? POLLOUT : 0)),
            0};
  }

  void command(const std::vector<std::string_view>& words) {
    std::vector<const char*> starts;
    std::vector<std::size_t> sizes;
    for (const std::string_view word : words) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    char* text = nullptr;
    const auto size =
        redisFormatCommandArgv(&text, static_cast<int>(words.size()), starts.data(), sizes.data());
    if (size < 0) throw std::bad_alloc{};
    unsent_.append(text, static_cast<std::size_t>(size));
    redisFreeCommand(text);
    if (unanswered_++ == 0) last_progress_ = SteadyClock::now();
  }

  void flush() {
    if (!open() || unsent_.empty()) return;
    const ssize_t sent = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (sent < 0) return note_errno();
    unsent_.erase(0, static_cast<std::size_t>(sent));
  }

  /// Does what `poll` found possible, and returns the replies that are whole.
  std::vector<Reply> advance(const pollfd& found) {
    std::vector<Reply> replies;
    flush();
    if (open() && (found.revents & ~POLLOUT) != 0) read();
    void* parsed = nullptr;
    while (open() && redisReaderGetReply(reader_.get(), &parsed) == REDIS_OK && parsed) {
      const Reply& reply = replies.emplace_back(static_cast<redisReply*>(parsed));
      if (reply->type == REDIS_REPLY_ERROR) failure_ = reply->str;
      established_ = established_ || (reply->type == REDIS_REPLY_STATUS && reply->str == pong);
      --unanswered_;
      last_progress_ = SteadyClock::now();
    }
    if (!open()) return {};
    if (reader_->err != 0) {
      failure_ = reader_->errstr;
    } else if (reader_->len - reader_->pos > 2 * Transport::max_frame) {
      failure_ = fmt::format("a frame is over {} bytes", Transport::max_frame);
    } else if (unanswered_ > 0 && SteadyClock::now() - last_progress_ > stall_limit) {
      failure_ = "it does not answer";
    }
    return replies;
  }

 private:
  static constexpr std::string_view pong = "PONG";

  void read() {
    std::array<char, 16384> chunk;
    const ssize_t size = ::recv(socket_.get(), chunk.data(), chunk.size(), 0);
    if (size < 0) return note_errno();
    if (size == 0) failure_ = "it has closed the connection";
    redisReaderFeed(reader_.get(), chunk.data(), static_cast<std::size_t>(size));
  }

  void note_errno() {
    if (errno != EAGAIN && errno != EINTR) failure_ = std::generic_category().message(errno);
  }

  PrivateDescriptor socket_;
  ReplyReader reader_;
  bool established_ = false;
  std::string failure_;
  std::string unsent_;
  std::ptrdiff_t unanswered_ = 0;
  SteadyClock::time_point last_progress_;
};

class RedisTransport final : public SocketTransport {
 public:
  explicit RedisTransport(const RedisOptions& options)
      : SocketTransport(checked_id(options.id, options.nodes), options.nodes),
        resolver_(parse_address(options.server)),
        password_(options.password) {
    for (std::size_t other = 0; other < nodes(); ++other) {
      outgoing_.push_back(fmt::format("{}:{}:{}", options.prefix, options.id, other));
      incoming_.push_back(fmt::format("{}:{}:{}", options.prefix, other, options.id));
    }
    turns_.assign(incoming_.begin(), incoming_.end());
    while (state_ != DialState::connected) {
      if (const auto failure = keep_connected()) {
        throw LockError(*failure + "; check the address, the server and its password");
      }
      if (state_ != DialState::connected) exchange(redial_pause);
    }
  }

  ~RedisTransport() override {
    popper_ = {};
    const auto end = SteadyClock::now() + linger_limit;
    while (pusher_.open() && pusher_.unanswered() > 0 && SteadyClock::now() < end) {
      exchange(redial_pause);
    }
  }

  void send(NodeId to, std::string_view frame) override {
    const std::string& list = outgoing_.at(to.index());
    const std::lock_guard held{mutex_};
    if (!pusher_.open() || pusher_.backlog() >= backlog_limit) return;
    pusher_.command({"RPUSH", list, frame});
    // The list of a member that is down must neither grow for ever nor outlive the cluster.
    pusher_.command({"LTRIM", list, "-256", "-1"});
    pusher_.command({"EXPIRE", list, "60"});
    pusher_.flush();
    if (pusher_.backlog() > 0) wake();
  }

  void poll(std::chrono::nanoseconds limit, Receiver& receiver) override {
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
    if (pusher_.established() && popper_.established()) {
      state_ = DialState::connected;
      resolver_.succeeded();
    } else if (SteadyClock::now() >= dial_deadline_) {
      return disconnect("it does not answer");
    }
    return std::nullopt;
  }

  std::optional<std::string> dial() try {
    if (const auto attempt = resolver_.next()) {
      pusher_ = {attempt->endpoint, password_};
      popper_ = {attempt->endpoint, password_};
      dial_deadline_ = attempt->deadline;
      state_ = DialState::dialing;
    }
    return std::nullopt;
  } catch (const std::system_error& error) {
    return disconnect(error.code().message());
  }

  std::optional<std::string> disconnect(const std::string& cause) {
    const bool was_connected =
        std::exchange(state_, DialState::disconnected) == DialState::connected;
    const std::optional<std::string> failure = was_connected ? cause : resolver_.failed(cause);
    pusher_ = {};
    popper_ = {};
    next_dial_ = SteadyClock::now() + redial_pause;
    if (!failure) return std::nullopt;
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
  std::string password_;
  std::vector<std::string> outgoing_;
  std::vector<std::string> incoming_;
  PrivateDescriptor wake_signal_ = open_wake_signal();

  std::mutex mutex_;  ///< Guards `pusher_`. The rest belongs to the polling thread.
  RedisConnection pusher_;
  RedisConnection popper_;
  DialState state_ = DialState::disconnected;
  SteadyClock::time_point dial_deadline_;
  std::vector<std::string_view> turns_;
  SteadyClock::time_point next_dial_;
  std::string last_trouble_;
};

}  // namespace
}  // namespace runtime

std::unique_ptr<Transport> redis_transport(const RedisOptions& options) {
  return std::make_unique<runtime::PrivateTransport>(
      std::make_unique<runtime::RedisTransport>(options));
}

}  // namespace ringcheck

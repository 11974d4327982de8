#pragma once

#include <fmt/format.h>
#include <hiredis/hiredis.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <array>
#include <cerrno>
#include <system_error>

#include "impl/lock/transport/limits.hpp"
#include "impl/lock/transport/socket.hpp"
#include "impl/lock/transport/tls_end.hpp"

// One pipelined connection to a Redis server.

namespace ringcheck::runtime {

using SteadyClock = std::chrono::steady_clock;

struct FreeHiredis {
  void operator()(redisReply* it) const { freeReplyObject(it); }
  void operator()(redisReader* it) const { redisReaderFree(it); }
};
using Reply = std::unique_ptr<redisReply, FreeHiredis>;
using ReplyReader = std::unique_ptr<redisReader, FreeHiredis>;

/// A connection that never blocks. hiredis only formats and parses: its own connections block on a
/// name lookup, leak into children, and raise SIGPIPE in the application.
class RedisConnection {
 public:
  RedisConnection() = default;
  /// Throws `std::system_error`.
  RedisConnection(const Endpoint& server, const RedisOptions& options, std::optional<TlsEnd> tls)
      : socket_(open_socket(server)), reader_(redisReaderCreate()), tls_(std::move(tls)) {
    if (!reader_) throw std::bad_alloc{};
    const int yes = 1;
    ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    if (::connect(socket_.get(), server.data(), static_cast<socklen_t>(server.size())) != 0 &&
        errno != EINPROGRESS) {
      throw std::system_error(errno, std::generic_category());
    }
    if (!options.user.empty()) {
      command({"AUTH", options.user, options.password});
    } else if (!options.password.empty()) {
      command({"AUTH", options.password});
    }
  }

  [[nodiscard]] bool open() const { return reader_ && failure_.empty(); }
  /// Whether the server has answered PING.
  [[nodiscard]] bool established() const { return established_; }
  [[nodiscard]] const std::string& failure() const { return failure_; }
  [[nodiscard]] std::ptrdiff_t unanswered() const { return unanswered_; }
  [[nodiscard]] std::size_t backlog() const { return unencrypted_.size() + unsent_.size(); }
  /// Whether it has TLS, and the server did not ask for its certificate.
  [[nodiscard]] bool anonymous() const { return tls_ && tls_->anonymous(); }
  [[nodiscard]] pollfd interest() const {
    return {open() ? socket_.get() : -1,
            static_cast<short>(POLLIN | (unsent_.empty() ? 0 : POLLOUT)), 0};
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
    (tls_ ? unencrypted_ : unsent_).append(text, static_cast<std::size_t>(size));
    redisFreeCommand(text);
    if (unanswered_++ == 0) last_progress_ = SteadyClock::now();
  }

  void flush() {
    if (open() && tls_) {
      unsent_ += tls_->encrypt(unencrypted_);
      failure_ = tls_->failure();
    }
    if (!open() || unsent_.empty()) return;
    const ssize_t sent = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (sent < 0) return note_errno();
    unsent_.erase(0, static_cast<std::size_t>(sent));
  }

  /// Does what `poll` found possible, and returns the replies that are whole.
  std::vector<Reply> advance(const pollfd& found) {
    std::vector<Reply> replies;
    // Reading comes first, as a refusal says more than the failed write that it leads to.
    if (open() && (found.revents & ~POLLOUT) != 0) read();
    void* parsed = nullptr;
    while (open() && redisReaderGetReply(reader_.get(), &parsed) == REDIS_OK && parsed) {
      const Reply& reply = replies.emplace_back(static_cast<redisReply*>(parsed));
      if (reply->type == REDIS_REPLY_ERROR) failure_ = reply->str;
      established_ = established_ || (reply->type == REDIS_REPLY_STATUS && reply->str == pong);
      --unanswered_;
      last_progress_ = SteadyClock::now();
    }
    flush();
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
    std::string_view bytes{chunk.data(), static_cast<std::size_t>(size)};
    std::string plain;
    if (tls_) {
      bytes = plain = tls_->decrypt(bytes);
      failure_ = tls_->failure();
    }
    if (size == 0) failure_ = "it has closed the connection";
    redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
  }

  void note_errno() {
    if (errno != EAGAIN && errno != EINTR) failure_ = std::generic_category().message(errno);
  }

  PrivateDescriptor socket_;
  ReplyReader reader_;
  std::optional<TlsEnd> tls_;
  bool established_ = false;
  std::string failure_;
  std::string unencrypted_;  ///< Commands that wait for TLS.
  std::string unsent_;
  std::ptrdiff_t unanswered_ = 0;
  SteadyClock::time_point last_progress_;
};

}  // namespace ringcheck::runtime

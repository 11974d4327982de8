#pragma once

#include <netinet/tcp.h>
#include <array>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ssl/stream.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <ringcheck/detail/assert.hpp>

#include "impl/lock/transport/credentials.hpp"
#include "impl/lock/transport/limits.hpp"
#include "impl/lock/transport/socket.hpp"

// Length-prefixed frames over one TCP connection, for both its dialing and its listening end.

namespace ringcheck::runtime {

/// One TCP connection, with or without TLS, whose bytes are frames: a length in four bytes, most
/// significant first, and then that many bytes. A caller keeps it alive through its handlers.
class Connection {
 public:
  using Socket = asio::ip::tcp::socket;
  using Done = std::function<void(const asio::error_code&)>;
  static constexpr std::size_t header = 4;

  Connection(asio::io_context& io, const std::optional<Credentials>& tls)
      : socket(io), deadline(io) {
    if (tls) secure_.emplace(socket, *tls->context());  // The session keeps its context alive.
  }

  static void append_frame(std::string& bytes, std::string_view frame) {
    for (std::size_t place = header; place-- > 0;) {
      bytes += static_cast<char>(frame.size() >> (8 * place));
    }
    bytes += frame;
  }

  /// Requires: the socket has just been connected or accepted.
  void handshake(asio::ssl::stream_base::handshake_type side, Done done) {
    RINGCHECK_ASSERT(socket.is_open());
    asio::error_code error;
    std::ignore = socket.set_option(asio::ip::tcp::no_delay{true}, error);
    std::ignore = socket.non_blocking(true, error);
    const auto limit = static_cast<unsigned>(stall_limit.count());
    ::setsockopt(socket.native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT, &limit, sizeof limit);
    if (secure_) return secure_->async_handshake(side, std::move(done));
    done(error);
  }

  [[nodiscard]] bool is_certified_for(const std::string& host) {
    return !secure_ || peer_is(secure_->native_handle(), host);
  }

  [[nodiscard]] std::string explain(const asio::error_code& error) {
    return secure_ ? explain_tls_error(secure_->native_handle(), error) : error.message();
  }

  /// Reads more bytes, for `take_frame`.
  void read(Done done) {
    auto keep = [this, done = std::move(done)](const asio::error_code& error, std::size_t size) {
      received_.erase(0, std::exchange(taken_, 0));
      received_.append(chunk_.data(), size);
      done(error);
    };
    if (secure_) return secure_->async_read_some(asio::buffer(chunk_), std::move(keep));
    socket.async_read_some(asio::buffer(chunk_), std::move(keep));
  }

  /// The length of the next frame, or 0 until it is known.
  [[nodiscard]] std::size_t announced() const {
    if (received_.size() - taken_ < header) return 0;
    std::size_t size = 0;
    for (const char byte : std::string_view{received_}.substr(taken_, header)) {
      size = size << 8 | static_cast<unsigned char>(byte);
    }
    return size;
  }

  /// The next frame, if all of it has come. It lasts until the next `read` completes.
  [[nodiscard]] std::optional<std::string_view> take_frame() {
    const std::size_t size = announced();
    if (received_.size() - taken_ < header + size) return std::nullopt;
    taken_ += header + size;
    return std::string_view{received_}.substr(taken_ - size, size);
  }

  /// Writes what can be written with no handler, which would have to wake the polling thread.
  [[nodiscard]] std::size_t write_at_once(std::string_view bytes) {
    asio::error_code left_for_write;
    return secure_ ? 0 : socket.write_some(asio::buffer(bytes), left_for_write);
  }

  /// Requires: no other write is under way.
  void write(std::string bytes, Done done) {
    RINGCHECK_ASSERT(sending_.empty());
    sending_ = std::move(bytes);
    auto sent = [this, done = std::move(done)](const asio::error_code& error,
                                               std::size_t /*size*/) {
      sending_.clear();
      done(error);
    };
    if (secure_) return asio::async_write(*secure_, asio::buffer(sending_), std::move(sent));
    asio::async_write(socket, asio::buffer(sending_), std::move(sent));
  }

  void close() {
    socket.close();
    deadline.cancel();
  }

  PrivateSocket<Socket> socket;
  asio::steady_timer deadline;

 private:
  std::optional<asio::ssl::stream<Socket&>> secure_;
  std::array<char, 4096> chunk_{};
  std::string received_;
  std::size_t taken_ = 0;
  std::string sending_;
};

}  // namespace ringcheck::runtime

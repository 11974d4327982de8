#include <fmt/format.h>
#include <algorithm>
#include <asio/post.hpp>
#include <deque>
#include <mutex>

#include <ringcheck/transport.hpp>

#include "impl/lock/transport/address.hpp"
#include "impl/lock/transport/connection.hpp"
#include "model/support/text.hpp"

// Each ordered pair of members has its own connection. The sender dials and says hello, the
// listener answers with a welcome or its reason to refuse, and from then on bytes flow one way. So
// a thread can send, even under TLS, while another is polling.

namespace ringcheck {
namespace runtime {
namespace {

using asio::error_code;
using ConnectionPtr = std::shared_ptr<Connection>;

constexpr std::size_t longest_hello = 256;
constexpr std::string_view welcome = "welcome";

/// The number of nodes follows. A wrong one is let in, so that the lock learns of the other cluster
/// from the frame that it refuses.
std::string hello(std::size_t from, std::size_t to) {
  return fmt::format("ringcheck/1 from={} to={} nodes=", from, to);
}

std::string framed(std::string_view frame) {
  std::string bytes;
  Connection::append_frame(bytes, frame);
  return bytes;
}

/// What the listener and the dialers share.
struct TcpContext {
  std::size_t self = 0;
  std::vector<Address> peers;
  std::optional<Credentials> tls;
  asio::io_context io{1};
  Transport::Receiver* receiver = nullptr;  ///< Null while closing.
  std::vector<std::string> troubles;        ///< For the receiver, once no mutex is held.
  bool turned_away = false;                 ///< Likewise.
};

/// The outgoing connection to one other member, made when there is something to send.
class Dialer {
 public:
  Dialer(TcpContext& context, std::size_t to)
      : context_(context), to_(to), resolver_(context.peers[to]), pause_(context.io) {}

  void send(std::string_view frame) {
    const std::lock_guard held{mutex_};
    if (queued_.size() < backlog_limit) Connection::append_frame(queued_, frame);
    if (state_ == DialState::ready) flush();
    if (state_ != DialState::disconnected) return;
    state_ = DialState::dialing;
    dial_after_pause();
  }

  [[nodiscard]] bool writing() {
    const std::lock_guard held{mutex_};
    return state_ == DialState::writing;
  }

 private:
  enum class DialState : std::uint8_t { disconnected, dialing, ready, writing };

  /// A handler that goes on with `next`, unless it fails or its connection has been given up.
  Connection::Done then(std::function<void()> next) {
    return [this, mine = connection_, next = std::move(next)](const error_code& error) {
      const std::lock_guard held{mutex_};
      if (mine != connection_) return;
      error ? give_up(mine->explain(error)) : next();
    };
  }

  void dial_after_pause() {
    connection_ = std::make_shared<Connection>(context_.io, context_.tls);
    pause_.async_wait(then([this] { connect(); }));
  }

  void connect() {
    std::optional<Resolver::Attempt> attempt;
    try {
      attempt = resolver_.next();
      if (attempt) connection_->socket.adopt(attempt->endpoint, open_socket(attempt->endpoint));
    } catch (const std::system_error& error) {
      return give_up(error.code().message());
    }
    if (!attempt) {
      pause_.expires_after(redial_pause);
      return pause_.async_wait(then([this] { connect(); }));
    }
    connection_->deadline.expires_at(attempt->deadline);
    connection_->deadline.async_wait([this, mine = connection_](const error_code& /*cancelled*/) {
      const std::lock_guard held{mutex_};
      if (mine == connection_ && state_ == DialState::dialing) give_up("it does not answer");
    });
    connection_->socket.async_connect(
        attempt->endpoint, [mine = connection_, after_handshake = then([this] { send_hello(); })](
                               const error_code& error) {
          error ? after_handshake(error)
                : mine->handshake(asio::ssl::stream_base::client, after_handshake);
        });
  }

  void send_hello() {
    if (!connection_->is_certified_for(context_.peers[to_].host)) {
      return give_up("its certificate does not name that host");
    }
    connection_->write(framed(hello(context_.self, to_) + std::to_string(context_.peers.size())),
                       then([this] { await_welcome(); }));
  }

  void await_welcome() {
    if (connection_->announced() > longest_hello) return give_up("it is not a member");
    const auto answer = connection_->take_frame();
    if (!answer) return connection_->read(then([this] { await_welcome(); }));
    if (*answer != welcome) {
      std::string reason{*answer};
      std::ranges::replace_if(reason, [](char byte) { return byte < ' ' || byte > '~'; }, '?');
      context_.turned_away = true;
      return give_up("it refuses: " + reason);
    }
    connection_->deadline.cancel();
    connection_->socket.async_wait(Connection::Socket::wait_read,
                                   then([this] { give_up("it has closed the connection"); }));
    resolver_.succeeded();
    last_trouble_.clear();
    flush();
  }

  void flush() {
    state_ = DialState::ready;
    if (!queued_.empty()) queued_.erase(0, connection_->write_at_once(queued_));
    if (queued_.empty()) return;
    state_ = DialState::writing;
    connection_->write(std::exchange(queued_, {}), then([this] { flush(); }));
  }

  void give_up(const std::string& cause) {
    std::exchange(connection_, nullptr)->close();
    // An open connection ends whenever its member closes, which is no trouble yet.
    if (state_ == DialState::dialing) {
      const std::optional<std::string> failure = resolver_.failed(cause);
      if (!failure) return dial_after_pause();
      if (std::exchange(last_trouble_, *failure) != *failure) {
        context_.troubles.push_back(fmt::format("cannot reach node {} at {}: {}", to_,
                                                context_.peers[to_].text(), *failure));
      }
    }
    state_ = DialState::disconnected;
    queued_.clear();
    pause_.expires_after(redial_pause);
  }

  TcpContext& context_;
  std::size_t to_;

  std::mutex mutex_;
  Resolver resolver_;
  asio::steady_timer pause_;
  DialState state_ = DialState::disconnected;
  ConnectionPtr connection_;
  std::string queued_;
  std::string last_trouble_;
};

/// The incoming connections from all other members. Only the polling thread touches it.
class Listener {
 public:
  Listener(TcpContext& context, const Address& address, bool anywhere)
      : context_(context),
        acceptor_(context.io),
        pause_(context.io),
        members_(context.peers.size()) {
    auto [endpoint, socket] = listen_on(address, anywhere);
    acceptor_.adopt(endpoint, std::move(socket));
    acceptor_.set_inheritable(true);
    accept();
  }

  void keep_from_children() { acceptor_.set_inheritable(false); }

 private:
  /// Connections that have yet to bring a good frame. Past this many, the oldest is dropped.
  static constexpr std::size_t max_unverified = 2 * max_nodes;

  void accept() {
    acceptor_.async_wait(asio::socket_base::wait_read, [this](error_code error) {
      const auto connection = std::make_shared<Connection>(context_.io, context_.tls);
      try {
        const auto take = [&] {
          return ::accept4(acceptor_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC);
        };
        connection->socket.adopt(acceptor_.local_endpoint(), PrivateDescriptor{take});
      } catch (const std::system_error& failure) {
        error = failure.code();
      }
      if (!error) admit(connection);
      // The usual error is a lack of descriptors, which trying again at once would not mend.
      pause_.expires_after(error ? redial_pause : std::chrono::milliseconds{0});
      pause_.async_wait([this](const error_code& /*never*/) { accept(); });
    });
  }

  void admit(const ConnectionPtr& connection) {
    if (unverified_.size() == max_unverified) drop(ConnectionPtr{unverified_.front()});
    unverified_.push_back(connection);
    connection->deadline.expires_after(stall_limit);
    connection->deadline.async_wait([this, connection](const error_code& cancelled) {
      if (!cancelled) drop(connection);
    });
    connection->handshake(
        asio::ssl::stream_base::server, [this, connection](const error_code& error) {
          error ? drop(connection, connection->explain(error)) : await_hello(connection);
        });
  }

  void await_hello(const ConnectionPtr& connection) {
    if (connection->announced() > longest_hello) {
      return drop(connection, "it is not a member, or only it uses TLS");
    }
    const auto heard = connection->take_frame();
    if (!heard) {
      return connection->read([this, connection](const error_code& error) {
        error ? drop(connection) : await_hello(connection);
      });
    }
    const std::size_t nodes = context_.peers.size();
    std::size_t from = 0;
    while (from < nodes && !heard->starts_with(hello(from, context_.self))) ++from;

    std::string answer{welcome};
    if (from == nodes || from == context_.self) {
      answer = fmt::format(
          "node {} has {} members, and was greeted with '{}'; give all members the same peers and "
          "each its own id",
          context_.self, nodes, clipped(*heard, 48));
    } else if (!connection->is_certified_for(context_.peers[from].host)) {
      answer =
          fmt::format("the certificate of node {} does not name its host, or is a client's", from);
    }
    connection->write(framed(answer), [=, this](const error_code& error) {
      if (error || answer != welcome) return drop(connection, error ? error.message() : answer);
      read_frames(connection, NodeId{from});
    });
  }

  void read_frames(const ConnectionPtr& connection, NodeId from) {
    if (context_.receiver == nullptr) return;
    while (connection->announced() <= Transport::max_frame) {
      const auto frame = connection->take_frame();
      if (!frame) {
        return connection->read([this, connection, from](const error_code& error) {
          error ? drop(connection) : read_frames(connection, from);
        });
      }
      if (!context_.receiver->receive(from, *frame)) return drop(connection);
      // Only a good frame displaces the member's last connection, so an outsider cannot.
      if (ConnectionPtr& known = members_[from.index()]; known != connection) {
        if (known) known->close();
        known = connection;
        connection->deadline.cancel();
        std::erase(unverified_, connection);
      }
    }
    drop(connection, fmt::format("its frame is over {} bytes", Transport::max_frame));
  }

  void drop(const ConnectionPtr& connection, const std::string& cause = {}) {
    error_code gone;
    const auto remote = connection->socket.remote_endpoint(gone);
    if (!gone && !cause.empty() && std::exchange(last_trouble_, cause) != cause) {
      context_.troubles.push_back(
          fmt::format("dropped a connection from {}: {}", remote.address().to_string(), cause));
    }
    connection->close();
    std::erase(unverified_, connection);
  }

  TcpContext& context_;
  PrivateSocket<asio::ip::tcp::acceptor> acceptor_;
  asio::steady_timer pause_;
  std::vector<ConnectionPtr> members_;
  std::deque<ConnectionPtr> unverified_;
  std::string last_trouble_;
};

class TcpTransport final : public SocketTransport {
 public:
  explicit TcpTransport(const TcpOptions& options)
      : SocketTransport(checked_id(options.id, options.peers.size()), options.peers.size()) {
    context_.self = options.id;
    for (const std::string& peer : options.peers) {
      const Address address = parse_address(peer);
      if (std::ranges::find(context_.peers, address) != context_.peers.end()) {
        throw LockError(fmt::format("{} is among the peers twice; give each member its own address",
                                    address.text()));
      }
      context_.peers.push_back(address);
      dialers_.emplace_back(context_, dialers_.size());
    }
    if (options.tls) context_.tls.emplace(*options.tls, context_.peers[options.id].host);
    listener_.emplace(
        context_,
        options.listen.empty() ? context_.peers[options.id] : parse_address(options.listen),
        options.tls || options.insecure);
  }

  ~TcpTransport() override {
    context_.receiver = nullptr;
    const auto end = std::chrono::steady_clock::now() + linger_limit;
    while (std::ranges::any_of(dialers_, &Dialer::writing) && context_.io.run_one_until(end) > 0) {
    }
  }

  void send(NodeId to, std::string_view frame) override { dialers_.at(to.index()).send(frame); }

  void poll(std::chrono::nanoseconds limit, Receiver& receiver) override {
    context_.receiver = &receiver;
    if (context_.tls) context_.tls->refresh(context_.troubles);
    limit.count() > 0 ? context_.io.run_one_for(poll_time(limit)) : context_.io.poll_one();
    for (std::string& text : std::exchange(context_.troubles, {}))
      receiver.trouble(std::move(text));
    if (std::exchange(context_.turned_away, false)) receiver.turned_away();
  }

  void wake() override {
    asio::post(context_.io, [] {});
  }

  [[nodiscard]] std::optional<CertificateStatus> certificate_status() const override {
    return context_.tls ? std::optional{context_.tls->status()} : std::nullopt;
  }

  void after_fork() override { context_.io.notify_fork(asio::io_context::fork_child); }
  void keep_from_children() override { listener_->keep_from_children(); }

 private:
  TcpContext context_;
  std::deque<Dialer> dialers_;
  std::optional<Listener> listener_;
};

}  // namespace
}  // namespace runtime

std::unique_ptr<Transport> tcp_transport(const TcpOptions& options) {
  return std::make_unique<runtime::PrivateTransport>(
      std::make_unique<runtime::TcpTransport>(options));
}

}  // namespace ringcheck

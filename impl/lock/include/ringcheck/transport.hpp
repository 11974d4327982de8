#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <ringcheck/ids.hpp>
#include <ringcheck/lock_status.hpp>

// How the members of a lock reach each other: over TCP, Redis, memory or a transport of one's own.

namespace ringcheck {

/// A lock cannot start, or has stopped for good. The message gives the cause and a way forward.
class LockError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Carries frames between the members of one cluster. It may lose, repeat, delay and reorder them.
class Transport {
 public:
  /// The longest frame, in bytes.
  static constexpr std::size_t max_frame = std::size_t{256} * 1024;

  /// Called only from within `poll`. It may call `send` and `wake`, and throws nothing.
  class Receiver {
   public:
    virtual ~Receiver() = default;
    /// False if the frame is malformed or foreign, so that its connection should be dropped.
    virtual bool receive(NodeId from, std::string_view frame) = 0;
    /// Something that an operator would want to know, such as a refused certificate.
    virtual void trouble(std::string text) = 0;
    /// A member runs at a peer's address, and has turned this one away before any frame.
    virtual void turned_away() {}
  };

  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  /// Gives frames that are still queued a brief chance to leave.
  virtual ~Transport() = default;

  [[nodiscard]] NodeId self() const { return self_; }
  [[nodiscard]] std::size_t nodes() const { return nodes_; }

  /// A lock calls it before anything else, with `LockOptions::name`. A transport that several
  /// clusters share keeps their frames apart by it. It may throw `LockError`.
  virtual void set_lock_name(std::string_view /*name*/) {}
  /// Never blocks. Any thread may call it, also during another's `poll`.
  virtual void send(NodeId to, std::string_view frame) = 0;
  /// Waits up to `limit` for frames and hands them over. It may return early with none. One thread
  /// calls it at a time, but not always the same one.
  virtual void poll(std::chrono::nanoseconds limit, Receiver& receiver) = 0;
  /// Makes the current or the next `poll` return soon. Any thread may call it.
  virtual void wake() = 0;
  /// Nothing unless it uses a TLS certificate. It never blocks, and any thread may call it.
  [[nodiscard]] virtual std::optional<CertificateStatus> certificate_status() const { return {}; }

 protected:
  /// Throws `LockError` unless `self` is one of 1 to 64 `nodes`.
  Transport(NodeId self, std::size_t nodes);

 private:
  NodeId self_;
  std::size_t nodes_;
};

/// PEM files for mutual TLS. A member's certificate names its host as `peers` spells it. The files
/// are read again when they change, and used unless the other members would refuse them.
struct TlsFiles {
  std::filesystem::path ca;
  std::filesystem::path certificate;
  std::filesystem::path key;
};

struct TcpOptions {
  /// This member's place in `peers`.
  std::size_t id = 0;
  /// HOST:PORT of every member, this one included, in the same order on all of them.
  std::vector<std::string> peers{};
  std::optional<TlsFiles> tls{};
  /// Allows listening beyond loopback without TLS. Whoever can connect can then break the lock.
  bool insecure = false;
  /// HOST:PORT to listen on, if not `peers[id]`, as behind a proxy or in a container.
  std::string listen{};
};

/// Starts listening. Throws `LockError`.
[[nodiscard]] std::unique_ptr<Transport> tcp_transport(const TcpOptions& options);

struct RedisOptions {
  std::size_t id = 0;
  std::size_t nodes = 0;
  /// HOST:PORT.
  std::string server{};
  /// Starts the name of each list. Clusters that share a server need different ones, or different
  /// `LockOptions::name`s. If it is empty it is "ringcheck", and the lock needs a name.
  std::string prefix{};
  std::string password{};
  /// An ACL user. Without one, `password` is that of the default user.
  std::string user{};
  /// `ca` is to have signed both the server's certificate and this member's.
  std::optional<TlsFiles> tls{};
  /// Allows a server beyond loopback without TLS. Whoever can reach it can then break the lock.
  bool insecure = false;
};

/// Throws `LockError` if the server is beyond loopback and unprotected, does not answer, refuses
/// the user, is a replica or is in cluster mode, or if this build has no Redis support. A server
/// that is loading its data is no error.
[[nodiscard]] std::unique_ptr<Transport> redis_transport(const RedisOptions& options);

/// Joins members that live in one process. Its transports may outlive it.
class MemoryNetwork {
 public:
  explicit MemoryNetwork(std::size_t nodes);
  /// Throws `LockError` while an earlier transport of `id` exists.
  [[nodiscard]] std::unique_ptr<Transport> transport(std::size_t id) const;

 private:
  struct FrameQueue;
  class MemoryTransport;
  std::shared_ptr<std::vector<FrameQueue>> queues_;
};

}  // namespace ringcheck

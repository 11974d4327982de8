#pragma once

#include <poll.h>
#include <sys/un.h>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "impl/lock/client/protocol.hpp"
#include "impl/lock/clock.hpp"
#include "model/support/descriptor.hpp"
#include "model/support/fork.hpp"

// Lines over a Unix socket, TCP or TLS.

namespace ringcheck::runtime {

class TlsEnd;

/// One end of a connection between a client and a member. It never blocks but in `await`, and
/// raises no SIGPIPE.
class Channel {
 public:
  /// The most files that can travel with a line.
  static constexpr std::size_t max_files = 2;

  explicit Channel(PrivateDescriptor socket, std::shared_ptr<TlsEnd> tls = {})
      : socket_(std::move(socket)), tls_(std::move(tls)) {}

  /// Whether more may come. Lines that have come already can still be taken.
  [[nodiscard]] bool open() const { return socket_.get() >= 0; }
  /// Why it is not open, if the other end or the network has ended it.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  [[nodiscard]] const TlsEnd* tls() const { return tls_.get(); }
  [[nodiscard]] pollfd interest() const;
  /// HOST:PORT of this end and of the other, as this end sees them. Empty unless it is open TCP.
  [[nodiscard]] std::string own_address() const;
  [[nodiscard]] std::string peer_address() const;
  /// How many bytes wait to be written, and to be taken.
  [[nodiscard]] std::size_t unsent() const { return unsent_.size(); }
  [[nodiscard]] std::size_t unread() const { return received_.size(); }
  /// Whether the next line is longer than `bytes`, or will be.
  [[nodiscard]] bool next_exceeds(std::size_t bytes) const;

  /// Whether what has come starts as a TLS handshake does.
  [[nodiscard]] bool hears_tls() const { return received_.starts_with('\x16'); }

  /// Otherwise a forked child has no part in it.
  void share_with_children() { socket_.set_inheritable(true); }

  /// The line leaves with the next `flush`.
  void queue(std::string_view line);
  void flush();
  void send(std::string_view line);
  /// Copies of `files` go with the line, unless the other end is behind with its reading.
  /// Requires: it is a Unix socket.
  void send(std::string_view line, std::span<const FileDescriptor> files);
  /// The last files that have come, once.
  [[nodiscard]] std::vector<FileDescriptor> take_files() { return std::exchange(files_, {}); }
  /// Writes what it can, and reads up to 4 KiB.
  void advance();
  [[nodiscard]] std::optional<Line> take();
  /// Nothing if `deadline` passes, the connection ends or `interrupt` becomes readable first.
  [[nodiscard]] std::optional<Line> await(Time deadline, int interrupt = -1);
  void close(std::string why = {});

 private:
  PrivateDescriptor socket_;
  std::shared_ptr<TlsEnd> tls_;
  std::string received_;
  std::string unencrypted_;
  std::string unsent_;
  std::vector<FileDescriptor> files_;
  std::string failure_;
  bool has_read_ = false;
};

/// Waits until a descriptor is ready or `deadline` has come. It may return early.
void poll_until(std::span<pollfd> interests, Time deadline);

/// Throws `std::system_error`.
[[nodiscard]] PrivateDescriptor unix_socket();
/// An address holds only 107 bytes, so the folder is named by its descriptor.
[[nodiscard]] sockaddr_un address_in(const FileDescriptor& folder, const char* name);
/// Has a TCP socket send short lines at once, and end when the other machine has been silent for
/// about `patience`, or for two seconds if that is more.
void tune_for_lines(int socket, Duration patience = std::chrono::minutes{1});

}  // namespace ringcheck::runtime

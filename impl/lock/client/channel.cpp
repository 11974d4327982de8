#include "impl/lock/client/channel.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <array>
#include <cerrno>
#include <cstring>

#include "impl/lock/transport/resolver.hpp"
#include "impl/lock/transport/tls_end.hpp"

namespace ringcheck::runtime {
namespace {

/// Bytes, and room for the files that travel with them.
class Parcel {
 public:
  explicit Parcel(std::span<char> bytes) : bytes_{bytes.data(), bytes.size()} {
    header_.msg_iov = &bytes_;
    header_.msg_iovlen = 1;
    header_.msg_control = control_.data();
    header_.msg_controllen = control_.size();
  }
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;

  [[nodiscard]] msghdr* header() { return &header_; }

  void attach(std::span<const FileDescriptor> files) {
    std::array<int, Channel::max_files> numbers{};
    for (std::size_t at = 0; at < files.size(); ++at) numbers.at(at) = files[at].get();
    const std::size_t size = files.size() * sizeof(int);
    header_.msg_controllen = CMSG_SPACE(size);
    cmsghdr* const part = CMSG_FIRSTHDR(&header_);
    part->cmsg_len = CMSG_LEN(size);
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(part), numbers.data(), size);
  }

  [[nodiscard]] std::vector<FileDescriptor> detach() {
    const cmsghdr* const part = CMSG_FIRSTHDR(&header_);
    if (part == nullptr || part->cmsg_type != SCM_RIGHTS) return {};
    std::vector<int> numbers((part->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(numbers.data(), CMSG_DATA(part), numbers.size() * sizeof(int));
    return {numbers.begin(), numbers.end()};
  }

 private:
  iovec bytes_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(Channel::max_files * sizeof(int))> control_{};
  msghdr header_{};
};

std::string address_by(int (*get_name)(int, sockaddr*, socklen_t*), int socket) {
  Endpoint end;
  auto size = static_cast<socklen_t>(end.capacity());
  if (get_name(socket, end.data(), &size) != 0 || end.data()->sa_family == AF_UNIX) return {};
  asio::ip::address host = end.address();
  if (host.is_v6() && host.to_v6().is_v4_mapped()) {
    host = asio::ip::make_address_v4(asio::ip::v4_mapped, host.to_v6());
  }
  return Address{host.to_string(), end.port()}.text();
}

}  // namespace

std::string Channel::own_address() const { return address_by(::getsockname, socket_.get()); }
std::string Channel::peer_address() const { return address_by(::getpeername, socket_.get()); }

pollfd Channel::interest() const {
  return {socket_.get(), static_cast<short>(POLLIN | (unsent_.empty() ? 0 : POLLOUT)), 0};
}

bool Channel::next_exceeds(std::size_t bytes) const {
  return std::min(received_.find('\n'), received_.size()) > bytes;
}

void Channel::queue(std::string_view line) {
  if (open()) (tls_ ? unencrypted_ : unsent_).append(line).push_back('\n');
}

void Channel::flush() {
  if (!open()) return;
  if (tls_) unsent_ += tls_->encrypt(unencrypted_);
  if (unsent_.empty()) return;
  const ssize_t sent = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (sent >= 0) unsent_.erase(0, static_cast<std::size_t>(sent));
  if (sent >= 0 || errno == EAGAIN) return;
  // The other end's last lines may still be there to read, and the read notices that it has gone.
  if (failure_.empty()) failure_ = std::generic_category().message(errno);
  unsent_.clear();
}

void Channel::send(std::string_view line) {
  queue(line);
  flush();
}

void Channel::send(std::string_view line, std::span<const FileDescriptor> files) {
  if (files.empty() || !unsent_.empty()) return send(line);
  std::string text = fmt::format("{}\n", line);
  Parcel parcel{text};
  parcel.attach(files);
  // The kernel takes so short a line whole or not at all.
  if (::sendmsg(socket_.get(), parcel.header(), MSG_NOSIGNAL) < 0) send(line);
}

void Channel::advance() {
  flush();
  if (!open()) return;
  std::array<char, 4096> chunk;
  Parcel parcel{chunk};
  const ssize_t size = ::recvmsg(socket_.get(), parcel.header(), MSG_CMSG_CLOEXEC);
  if (size < 0 && errno != EAGAIN) return close(std::generic_category().message(errno));
  if (size == 0) return close(failure_.empty() ? "it has closed the connection" : failure_);
  if (size < 0) return;
  if (auto files = parcel.detach(); !files.empty()) files_ = std::move(files);
  const std::string_view bytes{chunk.data(), static_cast<std::size_t>(size)};
  if (!tls_) {
    received_ += bytes;
    return;
  }
  if (!std::exchange(has_read_, true) && bytes.starts_with("hello")) {
    // An alert would mean nothing to a client that speaks in plain text.
    tls_ = nullptr;
    send(line_of(
        "error",
        "the member uses TLS; give the client a certificate (--tls-ca, --tls-cert, --tls-key)"));
    return close("it does not use TLS");
  }
  received_ += tls_->decrypt(bytes);
  flush();  // The next step of the handshake, or the alert that ends it.
  if (!tls_->failure().empty()) close(tls_->failure());
}

std::optional<Line> Channel::take() {
  const std::size_t end = received_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  Line line{std::string_view{received_}.substr(0, end)};
  received_.erase(0, end + 1);
  return line;
}

std::optional<Line> Channel::await(Time deadline, int interrupt) {
  // No line of a member's comes near this, so something else is at that address.
  constexpr std::size_t longest_answer = 32 * max_line_bytes;
  std::optional<Line> line = take();
  while (!line && open() && lease_time() < deadline) {
    std::array interests{interest(), pollfd{interrupt, POLLIN, 0}};
    poll_until(interests, deadline);
    if (interests[1].revents != 0) break;
    advance();
    if (next_exceeds(longest_answer)) close("it is not a member");
    line = take();
  }
  return line;
}

void Channel::close(std::string why) {
  socket_ = {};
  unsent_.clear();
  failure_ = std::move(why);
}

void poll_until(std::span<pollfd> interests, Time deadline) {
  const auto wait =
      std::chrono::ceil<std::chrono::milliseconds>(wait_between(lease_time(), deadline));
  ::poll(interests.data(), interests.size(), static_cast<int>(wait.count()));
}

PrivateDescriptor unix_socket() {
  return PrivateDescriptor{
      [] { return ::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }};
}

sockaddr_un address_in(const FileDescriptor& folder, const char* name) {
  sockaddr_un address{AF_UNIX, {}};
  fmt::format("/proc/self/fd/{}/{}", folder.get(), name)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

// With a user timeout, that and not a count of probes ends the connection. See tcp(7).
void tune_for_lines(int socket, Duration patience) {
  const auto set = [&](int level, int option, std::int64_t value) {
    const int number = static_cast<int>(value);
    ::setsockopt(socket, level, option, &number, sizeof number);
  };
  const auto milliseconds = std::max<std::int64_t>(patience / std::chrono::milliseconds{1}, 2000);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, std::max<std::int64_t>(milliseconds / 4000, 1));
  set(IPPROTO_TCP, TCP_KEEPINTVL, std::max<std::int64_t>(milliseconds / 4000, 1));
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, milliseconds);
}

}  // namespace ringcheck::runtime

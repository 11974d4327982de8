#include "impl/commands/serve/control_socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <system_error>

#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

constexpr const char* socket_name = "member.sock";
/// The socket gets its name only when it is ready, or a client that waits through a restart could
/// find it with the wrong mode and give up.
constexpr const char* draft_name = "member.sock.new";

FileDescriptor unix_socket() {
  FileDescriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  require_success(socket.get() >= 0, "cannot make a socket");
  return socket;
}

/// An address holds only 107 bytes, so the folder is named by its descriptor.
sockaddr_un address_in(const FileDescriptor& folder, const char* name) {
  sockaddr_un address{AF_UNIX, {}};
  fmt::format("/proc/self/fd/{}/{}", folder.get(), name)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

gid_t group_id(const std::string& name) {
  if (const group* const found = ::getgrnam(name.c_str())) return found->gr_gid;
  if (const auto number = whole_number(name, 0, INT32_MAX)) return static_cast<gid_t>(*number);
  throw InputError(fmt::format("--allow-group: there is no group '{}'; give its name or number",
                               clipped(name, 60)));
}

}  // namespace

ControlMessage::ControlMessage(std::string_view line) : word(line.substr(0, line.find(' '))) {
  if (word.size() < line.size()) rest = line.substr(word.size() + 1);
}

std::uint64_t ControlMessage::number() const {
  if (const auto value = whole_number(rest, 0, UINT64_MAX)) return *value;
  throw InputError(fmt::format("the member says '{} {}'; use the ringcheck that it runs",
                               clipped(word, 20), clipped(rest, 60)));
}

pollfd Channel::interest() const {
  return {socket_.get(), static_cast<short>(POLLIN | (flushed() ? 0 : POLLOUT)), 0};
}

pid_t Channel::peer_process() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  ::getsockopt(socket_.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

void Channel::send(std::string_view line) {
  unsent_.append(line).push_back('\n');
  flush();
}

void Channel::flush() {
  if (flushed()) return;
  const ssize_t sent = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (sent >= 0) unsent_.erase(0, static_cast<std::size_t>(sent));
  // The other end's last lines may still be there to read, and the read notices that it has gone.
  if (sent < 0 && errno != EAGAIN) unsent_.clear();
}

void Channel::advance() {
  if (!open()) return;
  flush();
  std::array<char, 4096> chunk;
  const ssize_t size = ::recv(socket_.get(), chunk.data(), chunk.size(), 0);
  if (size > 0) received_.append(chunk.data(), static_cast<std::size_t>(size));
  if (size == 0 || (size < 0 && errno != EAGAIN)) close();
}

std::optional<ControlMessage> Channel::take() {
  const std::size_t end = received_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  ControlMessage message{std::string_view{received_}.substr(0, end)};
  received_.erase(0, end + 1);
  return message;
}

bool Channel::advance_by(Time deadline) {
  if (!open() || lease_time() >= deadline) return false;
  pollfd wanted = interest();
  poll_until({&wanted, 1}, deadline);
  advance();
  return true;
}

std::optional<ControlMessage> Channel::await(Time deadline) {
  std::optional<ControlMessage> message = take();
  while (!message && advance_by(deadline)) message = take();
  return message;
}

std::optional<std::string> Channel::await_rest(Time deadline) {
  while (advance_by(deadline)) {
  }
  return open() ? std::nullopt : std::optional{std::exchange(received_, {})};
}

void Channel::close() {
  socket_ = FileDescriptor{};
  unsent_.clear();
}

void poll_until(std::span<pollfd> interests, Time deadline) {
  const auto wait =
      std::chrono::ceil<std::chrono::milliseconds>(runtime::wait_between(lease_time(), deadline));
  ::poll(interests.data(), interests.size(), static_cast<int>(wait.count()));
}

Channel connect_to_member(const std::filesystem::path& state_dir) {
  const FileDescriptor folder{::open(state_dir.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  require_success(folder.get() >= 0, "open");
  FileDescriptor socket = unix_socket();
  const sockaddr_un address = address_in(folder, socket_name);
  require_success(
      ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
      "connect");
  return Channel{std::move(socket)};
}

ControlListener::ControlListener(const std::filesystem::path& state_dir, const std::string& group) {
  const gid_t allowed = group.empty() ? ::getegid() : group_id(group);
  try {
    std::filesystem::create_directories(state_dir);
    folder_ = FileDescriptor{::open(state_dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    require_success(folder_.get() >= 0, "cannot open it");
    if (::flock(folder_.get(), LOCK_EX | LOCK_NB) != 0) {
      throw InputError(fmt::format(
          "{}: a member serves from there already; stop it, or give this one a folder of its own",
          state_dir.string()));
    }
    ::unlinkat(folder_.get(), draft_name, 0);
    socket_ = unix_socket();
    const sockaddr_un address = address_in(folder_, draft_name);
    require_success(
        ::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
        "cannot make a socket there");
    // Nobody can connect before `listen`, so there is no moment at which the mode is too wide.
    require_success(::fchownat(folder_.get(), draft_name, static_cast<uid_t>(-1), allowed, 0) == 0,
                    "cannot give its socket to a group that this user is not in");
    require_success(::fchmodat(folder_.get(), draft_name, group.empty() ? 0600 : 0660, 0) == 0 &&
                        ::listen(socket_.get(), SOMAXCONN) == 0 &&
                        ::renameat(folder_.get(), draft_name, folder_.get(), socket_name) == 0,
                    "cannot listen there");
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("{}: {}; name a local folder that you may write to",
                                 state_dir.string(), error.what()));
  }
}

ControlListener::~ControlListener() { ::unlinkat(folder_.get(), socket_name, 0); }

std::optional<Channel> ControlListener::accept() const {
  FileDescriptor socket{::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  if (socket.get() < 0) return std::nullopt;
  return Channel{std::move(socket)};
}

}  // namespace ringcheck::run

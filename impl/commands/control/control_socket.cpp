#include "impl/commands/control/control_socket.hpp"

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
#include <cstring>
#include <system_error>

#include "impl/commands/system/cgroup.hpp"
#include "model/support/errors.hpp"
#include "model/support/files.hpp"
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
    std::array<int, most_files> numbers{};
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
  static constexpr std::size_t most_files = CgroupHandle::file_count;

  iovec bytes_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(most_files * sizeof(int))> control_{};
  msghdr header_{};
};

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

void Channel::send_files(std::string_view line, std::span<const FileDescriptor> files) {
  std::string text = fmt::format("{}\n", line);
  Parcel parcel{text};
  parcel.attach(files);
  // The kernel takes so short a line whole or not at all.
  if (flushed()) ::sendmsg(socket_.get(), parcel.header(), MSG_NOSIGNAL);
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
  Parcel parcel{chunk};
  const ssize_t size = ::recvmsg(socket_.get(), parcel.header(), MSG_CMSG_CLOEXEC);
  if (size > 0) {
    received_.append(chunk.data(), static_cast<std::size_t>(size));
    if (auto files = parcel.detach(); !files.empty()) files_ = std::move(files);
  }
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
    make_synced_folder(state_dir);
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
    throw InputError(
        fmt::format("{}: {}; {}", state_dir.string(), error.what(),
                    advice_for(error.code(), "name a local folder that you may write to")));
  }
}

ControlListener::~ControlListener() { ::unlinkat(folder_.get(), socket_name, 0); }

std::optional<Channel> ControlListener::accept() const {
  FileDescriptor socket{::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  if (socket.get() < 0) return std::nullopt;
  return Channel{std::move(socket)};
}

}  // namespace ringcheck::run

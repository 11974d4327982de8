#include "impl/commands/system/system.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <thread>

namespace ringcheck::run {

int shell_status(int how) { return WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how); }

std::array<FileDescriptor, 2> make_pipe() {
  std::array<int, 2> ends{};
  require_success(::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0, "cannot make a pipe");
  return {FileDescriptor{ends[0]}, FileDescriptor{ends[1]}};
}

std::size_t write_without_waiting(std::FILE* stream, std::string_view text) {
  pollfd room{::fileno(stream), POLLOUT, 0};
  if (text.empty() || ::poll(&room, 1, 0) <= 0) return 0;
  const ssize_t written =
      ::write(room.fd, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
  return written > 0 ? static_cast<std::size_t>(written) : 0;
}

void notify_ready() {
  const char* const path = std::getenv("NOTIFY_SOCKET");
  if (path == nullptr) return;
  sockaddr_un address{AF_UNIX, {}};
  const std::size_t length = std::string_view{path}.copy(address.sun_path, sizeof address.sun_path);
  if (path[0] == '@') address.sun_path[0] = '\0';  // It is in the abstract namespace.
  const FileDescriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  constexpr std::string_view ready = "READY=1";
  ::sendto(socket.get(), ready.data(), ready.size(), MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length));
}

ReservedPort::ReservedPort() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int yes = 1;
  require_success(::bind(socket(), generic, size) == 0 &&
                      ::getsockname(socket(), generic, &size) == 0 &&
                      ::setsockopt(socket(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0,
                  "cannot reserve a port on loopback");
  number_ = ntohs(address.sin_port);
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "ringcheck-XXXXXX";
  require_success(::mkdtemp(name.data()) != nullptr, "cannot make a temporary folder");
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

ChildProcess::ChildProcess(const std::function<int()>& body) {
  std::fflush(nullptr);
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  require_success(pid_ >= 0, "cannot start a process");
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // An exception must not unwind into the copy of the parent's stack.
  const auto run = [&]() noexcept { return ::getppid() == parent ? body() : EXIT_FAILURE; };
  const int status = run();
  std::fflush(nullptr);
  ::_exit(status);
}

ChildProcess::~ChildProcess() {
  signal(SIGKILL);
  while (!status_ && ::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void ChildProcess::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

std::optional<int> ChildProcess::wait(std::chrono::milliseconds limit) {
  const auto end = std::chrono::steady_clock::now() + limit;
  while (!status_) {
    int how = 0;
    // It fails only if SIGCHLD is ignored, and then the child is gone too.
    if (::waitpid(pid_, &how, WNOHANG) != 0) {
      status_ = shell_status(how);
    } else if (std::chrono::steady_clock::now() >= end) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
  }
  return status_;
}

}  // namespace ringcheck::run

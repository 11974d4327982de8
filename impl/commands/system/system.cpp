#include "impl/commands/system/system.hpp"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <thread>

namespace ringcheck::run {

void require_success(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

int shell_status(int how) { return WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how); }

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) ::close(number_);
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

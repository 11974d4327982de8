#include "impl/commands/system.hpp"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <thread>

namespace ringcheck::run {
namespace {

void demand(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace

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
  demand(::bind(socket(), generic, size) == 0 && ::getsockname(socket(), generic, &size) == 0 &&
             ::setsockopt(socket(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0,
         "cannot reserve a port on loopback");
  number_ = ntohs(address.sin_port);
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "ringcheck-XXXXXX";
  demand(::mkdtemp(name.data()) != nullptr, "cannot make a temporary folder");
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Child::Child(const std::function<int()>& body) {
  std::fflush(nullptr);
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  demand(pid_ >= 0, "cannot start a process");
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // An exception must not unwind into the copy of the parent's stack.
  const auto run = [&]() noexcept { return ::getppid() == parent ? body() : EXIT_FAILURE; };
  const int status = run();
  std::fflush(nullptr);
  ::_exit(status);
}

Child::~Child() {
  signal(SIGKILL);
  while (!status_ && ::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void Child::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

std::optional<int> Child::wait(std::chrono::milliseconds limit) {
  const auto end = std::chrono::steady_clock::now() + limit;
  while (!status_) {
    int how = 0;
    // It fails only if SIGCHLD is ignored, and then the child is gone too.
    if (::waitpid(pid_, &how, WNOHANG) != 0) {
      status_ = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
    } else if (std::chrono::steady_clock::now() >= end) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
  }
  return status_;
}

namespace {
std::atomic<bool> interrupted = false;
}  // namespace

BlockedSignals::BlockedSignals() {
  ::sigemptyset(&held_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    // One that is ignored, as under nohup, stays so.
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN || number == SIGTERM) ::sigaddset(&held_, number);
  }
  ::pthread_sigmask(SIG_BLOCK, &held_, &before_);
}

BlockedSignals::~BlockedSignals() {
  while (arrive({})) {
  }
  ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

bool BlockedSignals::arrive(std::chrono::milliseconds limit) const {
  const timespec wait{limit.count() / 1000, limit.count() % 1000 * 1'000'000};
  if (::sigtimedwait(&held_, nullptr, &wait) <= 0) return false;
  interrupted = true;
  return true;
}

bool BlockedSignals::came() {
  sigset_t waiting;
  ::sigpending(&waiting);
  return interrupted || ::sigismember(&waiting, SIGINT) == 1 ||
         ::sigismember(&waiting, SIGTERM) == 1 || ::sigismember(&waiting, SIGHUP) == 1;
}

}  // namespace ringcheck::run

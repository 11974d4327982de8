#include "impl/commands/serve/job.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

/// When one end of a pipe is closed, the kernel signals the owner of the other. Only the parent
/// keeps the ends, so its death sends this process's group SIGKILL, whichever end is closed first.
bool kill_group_when_closed(const FileDescriptor& end) {
  return ::fcntl(end.get(), F_SETOWN, -::getpid()) == 0 &&
         ::fcntl(end.get(), F_SETSIG, SIGKILL) == 0 && ::fcntl(end.get(), F_SETFL, O_ASYNC) == 0;
}

/// The descendants of this process that are not in `group`.
std::vector<pid_t> descendants_outside(pid_t group) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  // The numbers in the /proc of another namespace would be those of other processes here.
  if (fs::read_symlink("/proc/self", ignored) != std::to_string(::getpid())) return {};
  // A scan of all processes could outlast the time that is left of a lease.
  std::vector<pid_t> outside;
  for (std::vector<pid_t> parents{::getpid()}; !parents.empty();) {
    const std::string threads = fmt::format("/proc/{}/task", parents.back());
    parents.pop_back();
    for (const fs::path& thread : fs::directory_iterator{threads, ignored}) {
      std::ifstream children{thread / "children"};
      for (pid_t child = 0; children >> child;) {
        parents.push_back(child);
        if (::getpgid(child) != group) outside.push_back(child);
      }
    }
  }
  return outside;
}

}  // namespace

KillTimer::KillTimer(runtime::Time when) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  require_success(::timer_create(CLOCK_BOOTTIME, &event, &timer_) == 0, "cannot make a timer");
  set(when);
}

void KillTimer::set(runtime::Time when) {
  const runtime::Duration reading = runtime::boot_reading_by(when);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(reading);
  const itimerspec once{{}, {seconds.count(), (reading - seconds).count()}};
  require_success(::timer_settime(timer_, TIMER_ABSTIME, &once, nullptr) == 0,
                  "cannot set a timer");
  // A timer that is due already would fire soon, but this process could start a job first.
  if (runtime::lease_time() >= when) ::raise(SIGKILL);
}

Job::Job(std::vector<std::string> command, const SignalQueue& signals) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  std::array<int, 2> ends{};
  require_success(::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && ::pipe2(ends.data(), O_CLOEXEC) == 0,
                  "cannot prepare to supervise the command");
  pipe_ = {FileDescriptor{ends[0]}, FileDescriptor{ends[1]}};

  leader_ = ::fork();
  require_success(leader_ >= 0, "cannot start a process");
  // Both set the group, so that it exists before either goes on.
  ::setpgid(leader_, leader_);
  if (leader_ > 0) return;
  if (::getpgrp() == ::getpid() && kill_group_when_closed(pipe_[0]) &&
      kill_group_when_closed(pipe_[1])) {
    // If the parent has died meanwhile, this kills the child before it runs anything.
    pipe_ = {FileDescriptor{}, FileDescriptor{}};
    signals.unblock();
    ::execvp(words[0], words.data());
  }
  const int error = errno;
  std::fputs(fmt::format("ringcheck lock: cannot run '{}': {}\n", printable(command[0]),
                         std::strerror(error))
                 .c_str(),
             stderr);
  ::_exit(error == ENOENT ? 127 : 126);
}

void Job::signal_group(int signal) const {
  if (!group_is_empty_) ::kill(-leader_, signal);
}

void Job::signal_all(int signal) const {
  signal_group(signal);
  for (const pid_t process : descendants_outside(leader_)) ::kill(process, signal);
}

std::optional<int> Job::reap() {
  std::optional<int> stopped_by;
  int how = 0;
  pid_t child = 0;
  while ((child = ::waitpid(-1, &how, WNOHANG | WUNTRACED | __WALL)) > 0) {
    if (child != leader_ || status_) continue;
    if (WIFSTOPPED(how)) {
      stopped_by = WSTOPSIG(how);
    } else {
      status_ = shell_status(how);
    }
  }
  gone_ = child < 0 && errno == ECHILD;
  group_is_empty_ = group_is_empty_ || (::kill(-leader_, 0) != 0 && errno == ESRCH);
  return stopped_by;
}

}  // namespace ringcheck::run

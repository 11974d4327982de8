#include "impl/commands/job/job.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <cstring>

#include "impl/commands/job/messages.hpp"

namespace ringcheck::run {
namespace {

/// Shell scripts use the descriptors up to 9 as they please, and bash takes its own from 10.
constexpr int lowest_inherited_descriptor = 50;

/// When one end of a pipe is closed, the kernel signals the owner of the other. Only the parent
/// keeps the ends, so its death sends `owner` SIGKILL, whichever end is closed first.
bool kill_when_closed(const FileDescriptor& end, pid_t owner) {
  return ::fcntl(end.get(), F_SETOWN, owner) == 0 && ::fcntl(end.get(), F_SETSIG, SIGKILL) == 0 &&
         ::fcntl(end.get(), F_SETFL, O_ASYNC) == 0;
}

}  // namespace

Job::Job(const JobSetting& setting) : setting_(setting), callers_group_(::getpgrp()) {
  require_success(::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "cannot adopt the command's orphans");
  command_ = setting.cgroup ? setting.cgroup->fork_into() : -1;
  if (command_ < 0) {
    command_ = ::fork();
    // The member takes an empty cgroup for a job that is gone, so no job may run outside its own.
    if (command_ == 0 && setting.cgroup && !setting.cgroup->enter()) {
      fail_to_start(
          fmt::format("cannot enter the job's cgroup: {}; run this from a cgroup whose children "
                      "may have processes, or from one that it may not write to",
                      std::strerror(errno)),
          126);
    }
  }
  require_success(command_ >= 0, "cannot start a process");
  if (command_ == 0) become_command();
  start_pipe_[1] = FileDescriptor{};

  // Out of the caller's group, this process is spared what a terminal or `timeout` sends to that.
  if (setting.at_terminal) {
    // A parent in another group of the same session would tell the kernel that a shell looks after
    // the caller's group. Ctrl-Z would then stop it even where nobody can continue it.
    ::setsid();
  } else {
    ::setpgid(0, 0);
    ::setpgid(command_, command_);  // Both set it, so that it exists before either goes on.
  }
}

void Job::become_command() {
  std::vector<std::string> command = setting_.plan.command;
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  const pid_t owner = setting_.at_terminal ? ::getpid() : -::getpid();
  if ((setting_.at_terminal || ::setpgid(0, 0) == 0) && kill_when_closed(pipe_[0], owner) &&
      kill_when_closed(pipe_[1], owner) &&
      (setting_.plan.ends_with_command ||
       ::fcntl(setting_.connection, F_DUPFD, lowest_inherited_descriptor) >= 0)) {
    // If the parent has died meanwhile, this kills the child before it runs anything.
    pipe_ = {FileDescriptor{}, FileDescriptor{}};
    setting_.signals.unblock();
    ::execvp(words[0], words.data());
  }
  const int error = errno;
  fail_to_start(fmt::format("cannot run '{}': {}", command[0], std::strerror(error)),
                error == ENOENT ? 127 : 126);
}

void Job::fail_to_start(const std::string& why, int status) const {
  [[maybe_unused]] const ssize_t written = ::write(start_pipe_[1].get(), "!", 1);
  complain(why);
  ::_exit(status);
}

bool Job::take_start() {
  char failure = 0;
  const ssize_t size = start_pipe_[0].get() < 0 ? -1 : ::read(start_pipe_[0].get(), &failure, 1);
  if (size >= 0) start_pipe_[0] = FileDescriptor{};
  return size == 0;
}

Reach Job::part_of(const Process& process) const {
  if (process.group == command_) return Reach::commands_group;
  if (process.group == callers_group_) return Reach::callers_group;
  return process.id == command_ && !status_ ? Reach::commands_group : Reach::all;
}

std::vector<Process> Job::signal(int number, Reach beyond, Reach up_to) const {
  std::vector<Process> processes = descendants();
  if (!status_ && std::ranges::count(processes, command_, &Process::id) == 0) {
    processes.push_back({command_, ::getpgid(command_), setting_.plan.command[0]});
  }
  std::erase_if(processes, [&](const Process& process) {
    return part_of(process) <= beyond || part_of(process) > up_to;
  });

  const bool kills_cgroup = setting_.cgroup && number == SIGKILL;
  std::vector<Process> reached;
  for (const Process& process : processes) {
    // The command's group is signalled as one, so that no process escapes by forking meanwhile.
    const bool allowed = ::kill(process.id, process.group == command_ ? 0 : number) == 0;
    if ((allowed || kills_cgroup) && !process.zombie) reached.push_back(process);
  }
  if (std::ranges::count(processes, command_, &Process::group) > 0) ::kill(-command_, number);
  if (kills_cgroup) setting_.cgroup->handle().kill();
  return reached;
}

std::vector<Process> Job::running() {
  std::vector<Process> processes = descendants();
  std::erase_if(processes, [](const Process& process) { return process.zombie; });
  return processes;
}

void Job::let_go() const {
  for (const FileDescriptor& end : pipe_) ::fcntl(end.get(), F_SETFL, 0);
}

void Job::reap() {
  int how = 0;
  pid_t child = 0;
  while ((child = ::waitpid(-1, &how, WNOHANG | __WALL)) > 0) {
    if (child == command_ && !status_) status_ = shell_status(how);
  }
  gone_ = child < 0 && errno == ECHILD;
}

}  // namespace ringcheck::run

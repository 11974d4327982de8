#pragma once

#include <sys/types.h>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "model/support/descriptor.hpp"

// What the commands borrow from the system. Each is given back by its destructor, and
// each constructor throws `std::system_error` if the system refuses.

namespace ringcheck::run {

/// For what `waitpid` says of a process that has ended: its exit status, or 128 plus the signal.
[[nodiscard]] int shell_status(int how);

/// The end to read and the end to write. Neither blocks, or outlasts an `exec`.
[[nodiscard]] std::array<FileDescriptor, 2> make_pipe();

/// Writes up to PIPE_BUF bytes of `text` if `stream` has room, and returns how many.
std::size_t write_without_waiting(std::FILE* stream, std::string_view text);

/// Tells the service manager that this service has started, if one asks for that. See sd_notify(3).
void notify_ready();

/// A loopback port that a server may listen on with SO_REUSEADDR, and that the kernel gives to
/// nobody else, even while that server is down.
class ReservedPort {
 public:
  ReservedPort();
  [[nodiscard]] std::uint16_t number() const { return number_; }
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(number_); }
  [[nodiscard]] int socket() const { return socket_.get(); }

 private:
  FileDescriptor socket_;
  std::uint16_t number_ = 0;
};

class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// A forked process that exits with what `body` returns. It is killed when this object is
/// destroyed, or when the thread that made it ends, however that happens.
class ChildProcess {
 public:
  explicit ChildProcess(const std::function<int()>& body);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  void signal(int number) const;
  /// Its `shell_status`. Nothing if it outlasts `limit`.
  std::optional<int> wait(std::chrono::milliseconds limit);
  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  pid_t pid_;
  std::optional<int> status_;
};

}  // namespace ringcheck::run

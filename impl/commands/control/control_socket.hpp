#pragma once

#include <sys/types.h>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <poll.h>

#include "impl/commands/system/system.hpp"
#include "impl/lock/clock.hpp"

// The Unix socket in a state folder, by which `lock` and `status` reach the member that `serve`
// runs. Each message is a line that starts with a word. Times are in nanoseconds.
//
//   ringcheck/2 wait NAME      queued LEASE, and later: granted FENCE
//     decide                   makes that request a "try"
//   ringcheck/2 try NAME       the same, or later: held
//     renew                    left TIME, for which nobody else gets the lock unless it is
//                              released; or: lost WHY
//     cgroup                   comes with the files of the job's `CgroupHandle`
//     release
//   ringcheck/2 status FORMAT  status PROBLEM or unhealthy PROBLEM, and then the report until the
//                              connection ends. A member that serves has no PROBLEM.
//
// In place of those, the member may answer "error TEXT", or "later WHY" if it is worth asking
// again.

namespace ringcheck::run {

using runtime::Duration;
using runtime::lease_time;
using runtime::Time;

inline constexpr std::string_view control_version = "ringcheck/2";

/// A line, or the rest of one, split at its first space.
struct ControlMessage {
  explicit ControlMessage(std::string_view line);
  /// `rest` as a number. Throws `InputError`.
  [[nodiscard]] std::uint64_t number() const;

  std::string word;
  std::string rest;
};

/// One end of a connection. It never blocks but in `await`, and raises no SIGPIPE.
class Channel {
 public:
  explicit Channel(FileDescriptor socket) : socket_(std::move(socket)) {}

  /// Whether more may come. Lines that have come already can still be taken.
  [[nodiscard]] bool open() const { return socket_.get() >= 0; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  [[nodiscard]] pollfd interest() const;
  [[nodiscard]] bool flushed() const { return unsent_.empty(); }
  [[nodiscard]] std::size_t unread() const { return received_.size(); }
  [[nodiscard]] pid_t peer_process() const;

  void send(std::string_view line);
  /// Sends copies of `files` with the line, or nothing if the other end is behind with its reading.
  void send_files(std::string_view line, std::span<const FileDescriptor> files);
  /// The last files that have come, once.
  [[nodiscard]] std::vector<FileDescriptor> take_files() { return std::exchange(files_, {}); }
  /// Writes and reads what it can.
  void advance();
  [[nodiscard]] std::optional<ControlMessage> take();
  /// Nothing if `deadline` passes or the connection ends first.
  [[nodiscard]] std::optional<ControlMessage> await(Time deadline);
  /// All that comes until the connection ends. Nothing if `deadline` passes first.
  [[nodiscard]] std::optional<std::string> await_rest(Time deadline);
  void close();

 private:
  void flush();
  bool advance_by(Time deadline);

  FileDescriptor socket_;
  std::string received_;
  std::string unsent_;
  std::vector<FileDescriptor> files_;
};

/// Waits until a descriptor is ready or `deadline` has come. It may return early.
void poll_until(std::span<pollfd> interests, Time deadline);

/// Throws `std::system_error`.
[[nodiscard]] Channel connect_to_member(const std::filesystem::path& state_dir);

/// The member's end. While it exists, no other can be made for the same folder.
class ControlListener {
 public:
  /// Only this process's user may connect, and the members of `group` unless that is empty.
  /// Throws `InputError`.
  ControlListener(const std::filesystem::path& state_dir, const std::string& group);
  ControlListener(const ControlListener&) = delete;
  ControlListener& operator=(const ControlListener&) = delete;
  ~ControlListener();

  [[nodiscard]] pollfd interest() const { return {socket_.get(), POLLIN, 0}; }
  [[nodiscard]] std::optional<Channel> accept() const;

 private:
  FileDescriptor folder_;
  FileDescriptor socket_;
};

}  // namespace ringcheck::run

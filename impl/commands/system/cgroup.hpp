#pragma once

#include <sys/types.h>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "impl/commands/system/system.hpp"

// A control group of version 2, by which a set of processes is killed at once, whoever's they are.

namespace ringcheck::run {

/// The open files that kill a cgroup and say whether it is empty. The kernel checks the permission
/// when they are opened, so they also work in a process of another user that is sent them.
class CgroupHandle {
 public:
  static constexpr std::size_t file_count = 2;

  /// Nothing unless `files` are a cgroup.kill and a cgroup.events, in that order.
  [[nodiscard]] static std::optional<CgroupHandle> from(std::vector<FileDescriptor> files);

  [[nodiscard]] std::span<const FileDescriptor> files() const { return files_; }
  void kill() const;
  [[nodiscard]] bool populated() const;

 private:
  explicit CgroupHandle(std::vector<FileDescriptor> files) : files_(std::move(files)) {}

  std::vector<FileDescriptor> files_;
};

/// A new cgroup inside that of this process, so that the same limits and service manager apply.
class Cgroup {
 public:
  /// Nothing if this process may not make one, or the kernel is older than 5.14.
  [[nodiscard]] static std::optional<Cgroup> make(const std::string& name);

  [[nodiscard]] const CgroupHandle& handle() const { return handle_; }
  /// Like `fork`, with the child inside. It fails where `clone3` is forbidden, as in some
  /// containers. The C library is not told, so the child must soon call `exec`.
  /// Requires: this process has one thread.
  [[nodiscard]] pid_t fork_into() const;
  /// Moves this process inside. If it returns false, `errno` says why.
  [[nodiscard]] bool enter() const;
  /// Moves the processes that are left to the cgroup above, and removes this one. It is not the
  /// destructor, since forked processes share the cgroup and the last of them removes it.
  void remove() const;

 private:
  Cgroup(std::filesystem::path folder, CgroupHandle handle)
      : folder_(std::move(folder)), handle_(std::move(handle)) {}

  std::filesystem::path folder_;
  CgroupHandle handle_;
};

}  // namespace ringcheck::run

#include "impl/commands/system/cgroup.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <linux/sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <tuple>

namespace ringcheck::run {
namespace {

bool is_cgroup_file(const FileDescriptor& file, std::string_view name) {
  struct statfs system{};
  std::error_code ignored;
  return ::fstatfs(file.get(), &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC &&
         std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), ignored)
                 .filename() == name;
}

std::vector<pid_t> processes_in(const std::filesystem::path& cgroup) {
  std::ifstream list{cgroup / "cgroup.procs"};
  return {std::istream_iterator<pid_t>{list}, {}};
}

std::optional<std::filesystem::path> own_cgroup() {
  std::ifstream hierarchies{"/proc/self/cgroup"};
  for (std::string line; std::getline(hierarchies, line);) {
    if (!line.starts_with("0::")) continue;
    // The second is where systemd mounts version 2 beside version 1. In a container the mount may
    // have another root than the path has, so the folder must also list this process.
    for (const std::string mount : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
      std::filesystem::path folder = mount + line.substr(3);
      if (std::ranges::count(processes_in(folder), ::getpid()) > 0) return folder;
    }
  }
  return std::nullopt;
}

/// Also removes the empty cgroups inside, which a nested `lock` leaves if it is killed.
bool remove_cgroup(const std::filesystem::path& folder) {
  if (::rmdir(folder.c_str()) == 0 || errno != EBUSY) return true;
  std::error_code gone;
  for (std::filesystem::directory_iterator inner{folder, gone}, end; inner != end;
       inner.increment(gone)) {
    if (inner->is_directory(gone)) remove_cgroup(inner->path());
  }
  return ::rmdir(folder.c_str()) == 0;
}

}  // namespace

std::optional<CgroupHandle> CgroupHandle::from(std::vector<FileDescriptor> files) {
  if (files.size() != file_count || !is_cgroup_file(files[0], "cgroup.kill") ||
      !is_cgroup_file(files[1], "cgroup.events")) {
    return std::nullopt;
  }
  return CgroupHandle{std::move(files)};
}

void CgroupHandle::kill() const { std::ignore = ::write(files_[0].get(), "1", 1); }

bool CgroupHandle::populated() const {
  std::array<char, 256> text{};
  // The read fails once the cgroup is removed, and only an empty one can be.
  return ::pread(files_[1].get(), text.data(), text.size() - 1, 0) > 0 &&
         std::string_view{text.data()}.find("populated 1") != std::string_view::npos;
}

std::optional<Cgroup> Cgroup::make(const std::string& name) {
  const std::optional<std::filesystem::path> parent = own_cgroup();
  if (!parent) return std::nullopt;
  const std::filesystem::path folder = *parent / name;
  if (::mkdir(folder.c_str(), 0755) != 0) return std::nullopt;
  std::vector<FileDescriptor> files;
  files.emplace_back(::open((folder / "cgroup.kill").c_str(), O_WRONLY | O_CLOEXEC));
  files.emplace_back(::open((folder / "cgroup.events").c_str(), O_RDONLY | O_CLOEXEC));
  if (auto handle = CgroupHandle::from(std::move(files))) return Cgroup{folder, std::move(*handle)};
  remove_cgroup(folder);
  return std::nullopt;
}

// To move the child after a plain fork would take an RCU grace period, of 10 ms or more.
pid_t Cgroup::fork_into() const {
  const FileDescriptor folder{::open(folder_.c_str(), O_PATH | O_CLOEXEC)};
  clone_args arguments{};
  arguments.flags = CLONE_INTO_CGROUP;
  arguments.exit_signal = SIGCHLD;
  arguments.cgroup = static_cast<std::uint64_t>(folder.get());
  return static_cast<pid_t>(::syscall(SYS_clone3, &arguments, sizeof arguments));
}

bool Cgroup::enter() const {
  const FileDescriptor list{::open((folder_ / "cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC)};
  return list.get() >= 0 && ::write(list.get(), "0", 1) == 1;
}

void Cgroup::remove() const {
  // A process may fork while the others are moved, so it can take more than one round.
  constexpr int most_rounds = 10;
  for (int round = 0; round < most_rounds && !remove_cgroup(folder_); ++round) {
    for (const pid_t process : processes_in(folder_)) {
      std::ofstream{folder_.parent_path() / "cgroup.procs"} << process;
    }
  }
}

}  // namespace ringcheck::run

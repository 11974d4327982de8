#include "model/support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <exception>
#include <system_error>
#include <tuple>
#include <utility>

#include "model/support/descriptor.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

namespace fs = std::filesystem;

enum class Durability : bool { cached, synced };

FileDescriptor opened(const fs::path& path, int flags, mode_t mode = 0666) {
  FileDescriptor file{::open(path.c_str(), flags | O_CLOEXEC, mode)};
  require_success(file.get() >= 0);
  return file;
}

bool is_descriptor_link(const fs::path& path) {
  return path.string().starts_with("/proc/") && path.parent_path().filename() == "fd";
}

/// Follows symbolic links, but not one in /proc/PID/fd, which stands for a descriptor.
fs::path target_of(fs::path path) {
  constexpr int most_links = 40;  // As in Linux.
  for (int links = 0; links <= most_links; ++links) {
    path = fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
    if (is_descriptor_link(path) || !fs::is_symlink(path)) return path;
    path = path.parent_path() / fs::read_symlink(path);
  }
  throw std::system_error(ELOOP, std::generic_category());
}

/// The descriptor of this process that `target` stands for. Opening it again would give a second
/// file offset, and the two writers would overwrite each other.
std::optional<int> own_descriptor(const fs::path& target) {
  if (target.parent_path() == fs::weakly_canonical("/proc/self/fd")) {
    return whole_number(target.filename().string(), 0, INT_MAX);
  }
  struct stat named{};
  if (::stat(target.c_str(), &named) != 0 || !S_ISREG(named.st_mode)) return std::nullopt;
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat open{};
    ::fstat(descriptor, &open);
    if (open.st_dev == named.st_dev && open.st_ino == named.st_ino) return descriptor;
  }
  return std::nullopt;
}

void replace_file(const fs::path& target, std::string_view content, Durability durability) {
  const fs::path draft = fmt::format("{}.{}.tmp", target.string(), ::getpid());
  struct stat old{};
  const bool exists = ::stat(target.c_str(), &old) == 0;
  try {
    const FileDescriptor file =
        opened(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, exists ? 0600U : 0666U);
    if (exists) {
      // Each may be refused: a user may often set the group but not the owner.
      std::ignore = ::fchown(file.get(), static_cast<uid_t>(-1), old.st_gid);
      std::ignore = ::fchown(file.get(), old.st_uid, static_cast<gid_t>(-1));
      std::ignore = ::fchmod(file.get(), old.st_mode & ACCESSPERMS);
    }
    write_all(file.get(), content);
    if (durability == Durability::synced) require_success(::fsync(file.get()) == 0);
    fs::rename(draft, target);
  } catch (const std::system_error&) {
    ::unlink(draft.c_str());
    throw;
  }
  if (durability == Durability::synced) {
    require_success(::fsync(opened(target.parent_path(), O_RDONLY).get()) == 0);
  }
}

void replace_or_overwrite(const fs::path& target, std::string_view content) {
  try {
    replace_file(target, content, Durability::cached);
  } catch (const std::system_error& error) {
    // A bind mount, a folder that takes no new file, or no room in the name for the draft's suffix.
    constexpr std::array irreplaceable{EBUSY, EXDEV, EACCES, EPERM, EROFS, ENAMETOOLONG};
    if (std::ranges::count(irreplaceable, error.code().value()) == 0) throw;
    write_all(opened(target, O_WRONLY | O_CREAT | O_TRUNC).get(), content);
  }
}

[[noreturn]] void throw_unwritable(const fs::path& path, const std::system_error& error) {
  std::throw_with_nested(InputError(fmt::format(
      "{}: cannot write it: {}; {}", printable(path.string()), error.code().message(),
      error.code() == std::errc::device_or_resource_busy
          ? "it has to be replaced in one step, so mount its folder and not the file"
          : advice_for(error.code(),
                       "name a file in a folder that exists and that you may write to"))));
}

}  // namespace

void write_atomically(const fs::path& path, std::string_view content) try {
  const fs::path target = target_of(path);
  if (fs::is_other(target)) throw std::system_error(ENOTSUP, std::generic_category());
  replace_file(target, content, Durability::synced);
} catch (const std::system_error& error) {
  throw_unwritable(path, error);
}

void make_synced_folder(const fs::path& folder) {
  fs::path made;
  for (const fs::path& part : fs::absolute(folder)) {
    const fs::path parent = std::exchange(made, made / part);
    if (fs::is_directory(made) || !fs::create_directory(made)) continue;
    // A synced file is still lost in a power cut if the folder's own name is not synced.
    if (::access(parent.c_str(), R_OK) == 0) ::fsync(opened(parent, O_RDONLY).get());
  }
}

std::string_view advice_for(std::error_code error, std::string_view usual) {
  const bool full = error.value() == ENOSPC || error.value() == EDQUOT;
  return full ? "make room on that disk, and keep the files that are in this folder" : usual;
}

void write_output(const fs::path& path, std::string_view content) try {
  const fs::path target = target_of(path);
  if (const auto descriptor = own_descriptor(target)) return write_all(*descriptor, content);
  if (!is_stream(target)) return replace_or_overwrite(target, content);
  write_all(opened(target, O_WRONLY | O_APPEND).get(), content);
} catch (const std::system_error& error) {
  throw_unwritable(path, error);
}

bool is_stream(const fs::path& path) try {
  const fs::path target = target_of(path);
  return is_descriptor_link(target) || fs::is_other(target) || own_descriptor(target);
} catch (const std::system_error&) {
  return false;
}

bool can_write_output(const fs::path& path) try {
  const fs::path target = target_of(path);
  if (const auto descriptor = own_descriptor(target)) {
    const int flags = ::fcntl(*descriptor, F_GETFL);
    return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
  }
  if (fs::is_directory(target) || !fs::is_directory(target.parent_path())) return false;
  return ::access(target.c_str(), W_OK) == 0 ||
         (!is_stream(target) && ::access(target.parent_path().c_str(), W_OK) == 0);
} catch (const std::system_error&) {
  return false;
}

}  // namespace ringcheck

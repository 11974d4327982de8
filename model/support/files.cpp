#include "model/support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <cerrno>
#include <system_error>

namespace ringcheck {
namespace {

namespace fs = std::filesystem;

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags) : fd_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    require(fd_ >= 0);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(fd_); }

  void write(std::string_view rest) const {
    while (!rest.empty()) {
      const ssize_t written = ::write(fd_, rest.data(), rest.size());
      require(written >= 0 || errno == EINTR);
      if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
    }
  }
  void sync() const { require(::fsync(fd_) == 0); }

 private:
  int fd_;
};

}  // namespace

void write_atomically(const fs::path& path, std::string_view content, Durability durability) {
  fs::path draft;
  try {
    if (fs::is_other(path)) return Descriptor{path, O_WRONLY}.write(content);
    const fs::path target = fs::weakly_canonical(fs::absolute(path));
    draft = fmt::format("{}.{}.tmp", target.string(), ::getpid());
    const Descriptor file{draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW};
    file.write(content);
    if (durability == Durability::synced) file.sync();
    fs::rename(draft, target);
    if (durability == Durability::synced) Descriptor{target.parent_path(), O_RDONLY}.sync();
  } catch (const std::system_error& error) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw InputError(
        fmt::format("{}: cannot write it: {}; name a file in a folder that exists and "
                    "that you may write to",
                    path.string(), error.code().message()));
  }
}

}  // namespace ringcheck

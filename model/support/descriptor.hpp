#pragma once

#include <poll.h>
#include <unistd.h>
#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

namespace ringcheck {

/// Throws `errno` as a `std::system_error` unless `succeeded`.
inline void require_success(bool succeeded, const char* what = "a system call failed") {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

/// Owns a file descriptor, or none if the number is negative.
class FileDescriptor {
 public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() {
    if (number_ >= 0) ::close(number_);
  }
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

inline void write_all(int descriptor, std::string_view rest) {
  while (!rest.empty()) {
    const ssize_t written = ::write(descriptor, rest.data(), rest.size());
    require_success(written >= 0 || errno == EINTR || errno == EAGAIN);
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
    // An inherited pipe may be non-blocking.
    if (pollfd room{descriptor, POLLOUT, 0}; written < 0) ::poll(&room, 1, -1);
  }
}

}  // namespace ringcheck

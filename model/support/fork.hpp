#pragma once

#include <cstdint>
#include <functional>
#include <utility>

// What keeps a running lock out of a child process. `fork` copies every object and descriptor but
// only one thread, so a child must neither use a lock's objects nor keep its files and sockets
// open.

namespace ringcheck {

/// Remembers which process made it.
class ProcessTag {
 public:
  ProcessTag();
  /// Whether this is a copy that `fork` has made.
  [[nodiscard]] bool inherited() const;

 private:
  std::uint64_t fork_depth_;
};

/// Owns a file descriptor that is closed in a forked child before `fork` returns there.
class PrivateDescriptor {
 public:
  PrivateDescriptor() = default;
  /// Calls `open` while no thread can fork. It must not block, and returns a descriptor that is
  /// close-on-exec, or -1 with `errno` set, which is then thrown as a `std::system_error`.
  explicit PrivateDescriptor(const std::function<int()>& open);
  PrivateDescriptor(PrivateDescriptor&& other) noexcept { *this = std::move(other); }
  PrivateDescriptor& operator=(PrivateDescriptor&& other) noexcept;
  ~PrivateDescriptor();

  /// -1 if there is none, as in a child.
  [[nodiscard]] int get() const { return inheritable_ || !owner_.inherited() ? number_ : -1; }

  /// While this is set, a forked child has the descriptor too. Requires: `get() >= 0`.
  void set_inheritable(bool inheritable);

 private:
  ProcessTag owner_;
  int number_ = -1;
  bool inheritable_ = false;
};

}  // namespace ringcheck

#pragma once

#include <filesystem>
#include <string>

#include "model/support/descriptor.hpp"
#include "model/support/fork.hpp"

namespace ringcheck::run {

/// The Unix socket in a state folder, at which a member takes the clients of its own machine. While
/// it exists, no other can be made for the same folder.
class MemberSocket {
 public:
  /// Only this process's user may connect, and the members of `group` unless that is empty.
  /// Throws `InputError`.
  MemberSocket(const std::filesystem::path& state_dir, const std::string& group);
  MemberSocket(const MemberSocket&) = delete;
  MemberSocket& operator=(const MemberSocket&) = delete;
  ~MemberSocket();

  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  FileDescriptor folder_;
  PrivateDescriptor socket_;
};

}  // namespace ringcheck::run

#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

#include "impl/lock/member/stored_state.hpp"

namespace ringcheck::runtime {

/// FOLDER/node-ID.state, which this object alone may use while it lives. Each member function
/// throws `InputError`.
class StateFile {
 public:
  /// Makes `folder` if need be.
  StateFile(const std::filesystem::path& folder, NodeId node);

  /// The default if there is no file yet.
  [[nodiscard]] StoredState read() const;
  /// Returns once it is on disk.
  void write(const StoredState& state) const;

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  using File = std::unique_ptr<std::FILE, Closer>;

  std::filesystem::path path_;
  NodeId node_;
  File claim_;
};

}  // namespace ringcheck::runtime

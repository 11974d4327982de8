#pragma once

#include <filesystem>
#include <optional>

#include "impl/lock/formats/stored_state.hpp"
#include "model/support/fork.hpp"

// Reads and writes a node's state file, and keeps a second process of the same node out.

namespace ringcheck::runtime {

/// The nodes that have a state file in `folder`.
[[nodiscard]] NodeSet nodes_with_state(const std::filesystem::path& folder);

/// FOLDER/node-ID.state, which this object alone may use while it lives. Each member function
/// throws `InputError`.
class StateFile {
 public:
  /// Makes `folder` if need be. It refuses one that only other nodes have used, unless it is
  /// plainly shared.
  StateFile(const std::filesystem::path& folder, NodeId node);

  /// The default if there is no file yet.
  [[nodiscard]] StoredState read() const;
  /// Returns once it is on disk.
  void write(const StoredState& state) const;
  [[nodiscard]] Place place() const;

 private:
  std::filesystem::path path_;
  NodeId node_;
  PrivateDescriptor lock_file_;  ///< Its `flock` keeps a second process of this node out.
};

}  // namespace ringcheck::runtime

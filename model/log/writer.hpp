#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model/log/record.hpp"
#include "model/support/fork.hpp"

// Writes a node's log, one JSON object to a line, as docs/log-format.md specifies.

namespace ringcheck::log {

/// FOLDER/node-ID.jsonl
[[nodiscard]] std::filesystem::path file_of(const std::filesystem::path& folder, NodeId node);

/// The fields of a message as a `send` line has them: compact JSON with sorted keys.
[[nodiscard]] std::string body_text(const detail::AnyMessage& message);

/// Appends to the log of one node. One thread at a time may use it.
class Writer {
 public:
  /// Makes `folder` and the file if need be, and goes on after what earlier processes of this node
  /// wrote, less a last line that a crash cut off. `nodes` counts the spares too.
  ///
  /// Throws: `InputError` if the file cannot be written or another `Writer` has it open.
  Writer(const std::filesystem::path& folder, const detail::ProtocolDescriptor& protocol,
         NodeId node, std::size_t nodes);

  /// Hands the record to the kernel in one call, so it outlasts `kill -9` but not a power cut.
  ///
  /// Requires: none of the record's effects (a send, a grant to the application) has left yet.
  /// Throws:   `InputError` if the write fails. The effects must then never leave, and this
  ///           `Writer` must not be used again.
  void write(const Record& record);

 private:
  void append(std::string_view lines);

  std::filesystem::path path_;
  std::vector<std::string> message_names_;
  PrivateDescriptor file_;
};

}  // namespace ringcheck::log

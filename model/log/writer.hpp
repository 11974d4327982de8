#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model/log/record.hpp"
#include "model/support/fork.hpp"

// Writes a node's log, one JSON object to a line, as docs/audit.md specifies.

namespace ringcheck::log {

/// FOLDER/node-ID.jsonl
[[nodiscard]] std::filesystem::path file_of(const std::filesystem::path& folder, NodeId node);

/// The fields of a message as a `send` line has them: compact JSON with sorted keys.
[[nodiscard]] std::string body_text(const detail::AnyMessage& message);

/// A log with a limit has this many files: node-ID.jsonl, and the older node-ID.jsonl.1 and so on.
inline constexpr unsigned rotated_files = 8;
/// The least limit, with which a file still has room for the longest step of a shipped protocol.
inline constexpr std::uint64_t least_limit = std::uint64_t{1} << 20;

/// Appends to the log of one node. One thread at a time may use it.
class Writer {
 public:
  /// Makes `folder` and the file if need be, and goes on after what earlier processes of this node
  /// wrote, less a last line that a crash cut off. `nodes` counts the spares too. Unless `limit` is
  /// 0, it rotates the log and deletes the oldest file, so that all together stay within that many
  /// bytes. A record is never split between files.
  ///
  /// Throws: `InputError` if the file cannot be written, another `Writer` has it open, or `limit`
  ///         is below `least_limit`.
  Writer(const std::filesystem::path& folder, const detail::ProtocolDescriptor& protocol,
         NodeId node, std::size_t nodes, std::uint64_t limit = 0);

  /// Hands the record to the kernel in one call, so it outlasts `kill -9` but not a power cut.
  ///
  /// Requires: none of the record's effects (a send, a grant to the application) has left yet.
  /// Throws:   `InputError` if the write fails. The effects must then never leave, and this
  ///           `Writer` must not be used again.
  void write(const Record& record);

 private:
  void open_file();
  void rotate();
  void append(std::string_view lines);
  [[nodiscard]] std::filesystem::path older(unsigned place) const;

  std::filesystem::path path_;
  std::vector<std::string> message_names_;
  std::string open_fields_;
  std::string running_life_;  ///< As fields of an `open` line. Empty between lives.
  std::uint64_t file_limit_;
  std::uint64_t size_ = 0;
  PrivateDescriptor file_;
};

}  // namespace ringcheck::log

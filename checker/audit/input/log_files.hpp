#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// Decides which files of a folder are logs, puts rotated ones in order, and accounts for the rest.

namespace ringcheck::audit {

/// A file and those that log rotation has split off from it, oldest first.
using RotatedLog = std::vector<std::filesystem::path>;

struct UnreadFile {
  std::string name;
  std::string cause;
  bool may_hold_events = false;

  /// A sentence with the name, the cause, and what to do if it may hold events.
  [[nodiscard]] std::string text() const;
};

struct LogFiles {
  std::vector<RotatedLog> logs;
  std::vector<UnreadFile> unread;
  /// Set if the numbers of the rotated files skip one. It says which.
  std::optional<std::string> gap;
};

/// Throws: `InputError` if `folder` cannot be listed.
[[nodiscard]] LogFiles find_log_files(const std::filesystem::path& folder);

}  // namespace ringcheck::audit

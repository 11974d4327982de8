#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// Decides which files of a folder are logs, puts rotated ones in order, and accounts for the rest.

namespace ringcheck::audit {

/// A file and those that log rotation has split off from it, oldest first.
using RotatedLog = std::vector<std::filesystem::path>;

/// A file, a folder or a line that was not read. It may hold events, so it rules out a pass.
struct UnreadPart {
  std::string place;
  /// The cause, and what to do.
  std::string advice;

  [[nodiscard]] std::string text() const { return place + " was not read: " + advice + '.'; }
};

struct LogFiles {
  std::vector<RotatedLog> logs;
  std::vector<UnreadPart> unread;
  /// Set if the numbers of the rotated files skip one. It says which.
  std::optional<std::string> gap;
};

/// Throws: `InputError` if `folder` cannot be listed.
[[nodiscard]] LogFiles find_log_files(const std::filesystem::path& folder);

}  // namespace ringcheck::audit

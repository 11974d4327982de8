#pragma once

#include <set>

#include "impl/commands/count_file.hpp"
#include "tests/lock/support.hpp"

// Command lines for `ringcheck run` and `node`, and a reader of their count file.

namespace ringcheck::run {

inline const std::string ringcheck_program = RINGCHECK_BIN_DIR "/ringcheck";

[[nodiscard]] inline std::vector<std::string> words_of(const std::string& line) {
  std::istringstream stream{line};
  return {std::istream_iterator<std::string>{stream}, {}};
}

/// `ringcheck ARGUMENTS`, where no argument has a space in it.
[[nodiscard]] inline std::vector<std::string> ringcheck_with(const std::string& arguments) {
  std::vector<std::string> words = words_of(arguments);
  words.insert(words.begin(), ringcheck_program);
  return words;
}

/// The whole lines of the file "count", read with none of the product's code.
[[nodiscard]] inline std::vector<CountEntry> entries_in(const ScratchFolder& folder) {
  const std::string text = text_of(folder.path() / "count");
  std::istringstream lines{text.substr(0, text.rfind('\n') + 1)};
  std::vector<CountEntry> entries;
  for (CountEntry it; lines >> it.count >> it.node >> it.fence;) entries.push_back(it);
  return entries;
}

/// No gap, no repeat, and fences that rise. Returns the number of entries.
inline std::size_t expect_sound_count(const ScratchFolder& folder) {
  const std::vector<CountEntry> entries = entries_in(folder);
  const auto fault =
      std::ranges::adjacent_find(entries, [](const CountEntry& it, const CountEntry& next) {
        return next.count != it.count + 1 || next.fence <= it.fence;
      });
  EXPECT_TRUE(fault == entries.end()) << "after count " << fault->count;
  EXPECT_TRUE(!entries.empty() && entries.front().count == 1);
  return entries.size();
}

}  // namespace ringcheck::run

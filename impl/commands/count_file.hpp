#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

// The file that the members of `run` and `node` count in. docs/operating.md gives its format.

namespace ringcheck::run {

/// One line of the file: COUNT NODE FENCE.
struct CountEntry {
  std::uint64_t count = 0;
  std::uint64_t node = 0;
  std::uint64_t fence = 0;
};

/// The resource that the members share. Nothing in `last` or `append` keeps two of them apart.
/// Each member function throws `InputError`.
class CountFile {
 public:
  /// Makes the file if there is none.
  explicit CountFile(std::filesystem::path path);

  /// All zero if the file has no entries. A last line that may be cut short is an error.
  [[nodiscard]] CountEntry last() const;
  /// The last entry, for a new cluster to go on from. Its fence must be above the one before.
  [[nodiscard]] CountEntry starting_point() const;
  void append(const CountEntry& entry) const;
  /// In one atomic step, appends `entry` unless the last one has as large a fence.
  [[nodiscard]] bool append_if_newer(const CountEntry& entry) const;

  struct Verification {
    std::vector<std::uint64_t> entries;  ///< By node.
    std::string fault;                   ///< The first gap, repeat or fence that does not rise.
  };
  /// Checks the lines after the first `skipped` bytes, whose last entry was `before`.
  [[nodiscard]] Verification verify(std::uintmax_t skipped, CountEntry before,
                                    std::size_t nodes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace ringcheck::run

#pragma once

#include <set>
#include <string>
#include <string_view>

#include "impl/lock/formats/settings.hpp"

// What a node's state file holds, and its text. docs/internals/leases.md gives the format.

namespace ringcheck::runtime {

/// As much of a node's settings as it takes to change them safely.
struct RecordedSettings {
  std::uint64_t identity = 0;
  std::size_t nodes = 0;  ///< 0 if nothing is recorded, as in a file of version 1.
  Duration lease{};
  bool operator==(const RecordedSettings&) const = default;
};

/// The clusters that a node has left, and does not yet know to be over (lease rule 9).
struct FormerClusters {
  std::set<std::size_t> sizes{};
  Duration longest_lease{};
  bool operator==(const FormerClusters&) const = default;
};

/// All that a node keeps on disk. The default is that of a node that has never run.
struct StoredState {
  Incarnation incarnation = Incarnation::none;  ///< None while the node is blank.
  Generation generation{};
  RecordedSettings settings{};
  FormerClusters former{};
  Identities ids{};
  Place place{};
  /// This node has let no fence reach it (lease rule 13).
  Ticks ceiling{};
  /// The least base that the operator accepts.
  Ticks floor{};
  /// A guard may still be relied on for a lease after the process has ended (lease rule 12).
  bool guards_may_outlive = false;
  /// The operator's order of lease rule 11.
  bool found_at_next_start = false;
  bool operator==(const StoredState&) const = default;
};

/// A longer state file is damaged, so there is no need to read more than one byte past this.
inline constexpr std::size_t max_state_bytes = 4096;

/// The text of `node`'s state file, with a version and a checksum.
[[nodiscard]] std::string state_text(const StoredState& state, NodeId node);

/// The inverse of `state_text`, which also reads versions 1 and 2. `path` is only for the message.
///
/// Throws: `InputError` if the text is empty, damaged, of a later version or of another node.
[[nodiscard]] StoredState parse_state(std::string_view text, NodeId node, std::string_view path);

}  // namespace ringcheck::runtime

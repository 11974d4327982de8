#pragma once

#include <string>
#include <string_view>

#include "impl/lock/formats/settings.hpp"

// What a node's state file holds, and its text. docs/leases.md gives the format.

namespace ringcheck::runtime {

/// All that a node keeps on disk. The default is that of a node that has never run.
struct StoredState {
  Incarnation incarnation = Incarnation::none;
  Generation generation{};
  bool operator==(const StoredState&) const = default;
};

/// A longer state file is damaged, so there is no need to read more than one byte past this.
inline constexpr std::size_t max_state_bytes = 4096;

/// The text of `node`'s state file, with a version and a checksum.
[[nodiscard]] std::string state_text(const StoredState& state, NodeId node);

/// The inverse of `state_text`. `path` is only for the message.
///
/// Throws: `InputError` if the text is empty, damaged, of a later version or of another node.
[[nodiscard]] StoredState parse_state(std::string_view text, NodeId node, std::string_view path);

}  // namespace ringcheck::runtime

#pragma once

#include "properties/summary.hpp"

// The labels of a lock, in which its properties are stated.

namespace ringcheck {

namespace label {
inline constexpr LabelId inside{0};
inline constexpr LabelId waiting{1};
/// A live node that has joined a ring. With none the epoch is lost and only a cold start can go
/// on, so nothing is promised about progress.
inline constexpr LabelId member{2};
inline constexpr LabelId overtakable{3};
inline constexpr LabelId token{4};  ///< A valid one, held or in flight.
inline constexpr LabelId recovery{5};
}  // namespace label

/// None, if it is no lock.
[[nodiscard]] const Labels& labels_of(const ProtocolDescriptor& protocol);
[[nodiscard]] bool is_exempt(const World& world);

/// Whether overtaking can be counted against this node: it waits, and no view change holds it up.
/// The count starts once its request is also registered, and lasts while this stays true.
[[nodiscard]] bool can_be_overtaken(const Process& process);
/// The nodes whose requests are registered. Throws `UserCodeError`.
[[nodiscard]] NodeSet registered_in(const ProtocolDescriptor& protocol, ClusterView view);

}  // namespace ringcheck

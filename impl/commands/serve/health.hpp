#pragma once

#include "impl/lock/runtime.hpp"

// What a member can find out about its cluster at this moment.

namespace ringcheck::run {

/// Like `Lock::status`, which counts a member as reachable for a lease after its last frame. Here
/// a member has to answer, and `majority`, `spare` and `problem` follow from those that do. It
/// takes up to a second.
[[nodiscard]] LockStatus probe_cluster(runtime::LockRuntime& lock);

/// Whether the other members would accept both the certificate in use and the one on disk.
[[nodiscard]] bool is_sound(const CertificateStatus& certificate);

/// Whether an operator has nothing to mend on this member.
[[nodiscard]] bool is_healthy(const LockStatus& status);

}  // namespace ringcheck::run

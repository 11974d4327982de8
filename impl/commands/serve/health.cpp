#include "impl/commands/serve/health.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "impl/lock/clock.hpp"

namespace ringcheck::run {
namespace {

/// Each `Lock::status` waits 250 ms for answers. A late answer is still a frame that was heard.
constexpr int most_queries = 4;

std::string outage_of(const LockStatus& status) {
  if (!status.majority) return "no majority of the members answers";
  if (!status.leader || status.members[status.leader->index()].reachable) return {};
  return fmt::format("the leader, node {}, does not answer; another takes over within a lease",
                     status.leader->index());
}

}  // namespace

LockStatus probe_cluster(runtime::LockRuntime& lock) {
  const runtime::Time start = runtime::lease_time();
  LockStatus status = lock.status();
  const auto silent = [&](const LockStatus::Member& member) {
    return member.node != status.node && member.reachable && member.problem.empty() &&
           member.last_heard > runtime::lease_time() - start;
  };
  for (int query = 1; query < most_queries && std::ranges::any_of(status.members, silent);
       ++query) {
    status = lock.status();
  }
  for (LockStatus::Member& member : status.members) {
    if (!silent(member)) continue;
    member.reachable = false;
    if (status.spare == 0) status.majority = false;
    if (status.spare > 0) --status.spare;
  }
  if (status.problem.empty()) status.problem = outage_of(status);
  return status;
}

bool is_sound(const CertificateStatus& certificate) {
  return certificate.problem.empty() && certificate.refused_renewal.empty();
}

bool is_healthy(const LockStatus& status) {
  return status.problem.empty() && (!status.certificate || is_sound(*status.certificate));
}

}  // namespace ringcheck::run

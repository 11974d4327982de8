#include <fmt/format.h>

#include "impl/lock/membership/admission.hpp"

// The part of `Admission` that tells the operator what it waits for, and what to do.

namespace ringcheck::runtime {
namespace {

constexpr std::string_view how_to_found =
    "stop this member, run 'ringcheck found' on its folder, and start it again";

}  // namespace

std::string Admission::obstacle(Time now) const {
  const Tally heard = tally(now);
  if (cause_ != Cause::changed && heard.id_running) {
    return "its id is running twice; stop one of the two processes, or give it an id of its own";
  }
  if (!heard.foreign.empty()) {
    return fmt::format(
        "the members that answer belong to different clusters, and node {} is not counted; check "
        "the addresses of the peers",
        (*heard.foreign.begin()).index());
  }
  if (ordered_ && (heard_stranger_ || !heard.know_other_cluster.empty())) {
    return "it does not go on without the missing members, because one with other settings has "
           "been running; stop all members, and run 'ringcheck found' again only if the others "
           "are gone for good";
  }
  if (cause_ == Cause::blank) return obstacle_as_blank(heard);
  if (cause_ == Cause::maybe_twin) return {};
  const std::optional<std::size_t> size = cluster_not_left(heard);
  if (!size) {
    return "its settings have changed, so it withholds its vote until the old lease is over";
  }
  return fmt::format(
      "its settings have changed, so it withholds its vote until {} of the {} members of its old "
      "cluster run with the new ones; if they never will, stop them, {}",
      *size / 2 + 1, *size, how_to_found);
}

std::string Admission::obstacle_as_blank(const Tally& tally) const {
  if (meets_every_majority(tally.voters)) return {};
  if (ordered_) return "it goes on without the missing members once a majority answers";
  if (tally.known.roster[settings_->self.index()].era != Era::none) {
    return fmt::format(
        "{}, so it withholds its vote until it hears from {} members that have their own state; if "
        "they are gone for good, {}",
        stored_->settings.nodes == 0 ? "it has lost its state"
                                     : "its folder is a copy, or another has taken its place",
        (settings_->nodes + 1) / 2, how_to_found);
  }
  if (in_other_cluster_) {
    return "it has no state, and a cluster with other settings counts it as a member; give all "
           "members the same settings, or stop that cluster for good and restart this member";
  }
  if (tally.voters.size() + tally.blank.size() < tally.answered.size()) {
    return "it is new, and waits for the old members to finish their change of settings";
  }
  if (tally.answered == settings_->others()) return {};
  return fmt::format(
      "it has no state, so it waits until all {} members answer; if the missing ones have never "
      "run or are gone for good, {}",
      settings_->nodes, how_to_found);
}

}  // namespace ringcheck::runtime

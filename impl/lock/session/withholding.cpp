#include <fmt/format.h>
#include <algorithm>

#include "impl/lock/session/member.hpp"
#include "model/support/text.hpp"

// The part of `Member` that deals with a node which may not vote yet: it probes the others, answers
// their probes, and says what keeps it out.

namespace ringcheck::runtime {

void Member::withhold(Admission::Cause cause) {
  admission_.emplace(settings_, stored_, ids_, cause, random_id<MemberId>(), now_);
  next_probe_ = now_;
}

bool Member::is_blank() const {
  return admission_ && admission_->cause() == Admission::Cause::blank;
}

void Member::seek_admission() {
  if (const std::optional<Admission::Result> result = admission_->decide(now_)) {
    return be_admitted(*result);
  }
  if (!admission_->update_claim(now_) && now_ < next_probe_) return;
  next_probe_ = now_ + settings_.renewal_period();
  for (const NodeId node : settings_.others()) probe(node);
}

void Member::be_admitted(const Admission::Result& result) {
  admission_.reset();
  membership_.follow(result.generation);
  ceiling_ = std::max(ceiling_, result.ceiling);
  ids_.roster = result.roster;
  const RosterEntry own = ids_.roster[settings_.self.index()];
  ids_.member = own.member;
  superseded_ = std::max(start_of(own.era), table().latest(self()).incarnation);
  take_cluster(result.starts_cluster ? random_id<ClusterId>() : result.cluster);
  if (result.starts_cluster) {
    out_.notices.push_back({Notice::Kind::new_cluster, now_, self(), membership_.generation()});
  }
  // Lease rule 8: it answers for the votes of the member that it replaces, as after a restart.
  if (result.replaces) membership_.voter() = Voter{settings_.terms(), instant()};
}

void Member::probe(NodeId node) {
  Probe probe = codec_.probe({settings_.process(), now_});
  if (admission_ && admission_->claim().era != Era::none) probe.claim = admission_->claim();
  post(node, std::move(probe));
}

void Member::post(NodeId to, Packet::Body body) {
  const Peer from{settings_.self, Incarnation::none};
  codec_.write({from, {to, Incarnation::none}, {}, membership_.generation(), 0, std::move(body)},
               out_.frames);
}

void Member::handle_outside_session(Packet& packet) {
  if (const auto* probe = std::get_if<Probe>(&packet.body)) {
    answer_probe(packet.from.node, *probe);
  } else if (const auto* answer = std::get_if<ProbeAnswer>(&packet.body)) {
    // The clock of another process with this id means nothing here.
    if (!admission_ || answer->id.process != settings_.process() || answer->id.sent > now_) return;
    admission_->hear(packet);
    if (!is_blank()) learn_roster(answer->roster);
  } else if (const auto* dismissal = std::get_if<Dismissal>(&packet.body)) {
    if (session_ && packet.to == self()) heed(*dismissal);
  } else if (!packet.belongs_to_session()) {
    out_.inquiry = std::move(packet);
  }
}

// Lease rule 8: others rely on the member and the roster in an answer, so those come from the disk.
void Member::answer_probe(NodeId asker, const Probe& probe) {
  const bool id_is_stored = stored_.ids.member == ids_.member;
  ProbeAnswer answer{.id = probe.id,
                     .role = ProbeAnswer::Role::voter,
                     .asker = membership_.voter().use_of(asker, instant()),
                     .former_sizes = stored_.former.sizes,
                     .knows_other_cluster = admission_ && admission_->knows_other_cluster(),
                     .ceiling = ceiling_,
                     .member = id_is_stored ? ids_.member : MemberId::none,
                     .roster = stored_.ids.roster};
  answer.roster.resize(settings_.nodes);
  if (admission_) {
    answer.role = admission_->role(now_);
  } else if (stored_.incarnation == Incarnation::none || !id_is_stored) {
    answer.role = ProbeAnswer::Role::blank;
  }
  if (answer.role == ProbeAnswer::Role::voter && answer.asker == IdUse::free) {
    enter_in_roster(asker, probe.claim);
  }
  post(asker, std::move(answer));
}

std::string Member::obstacle(Time now) const {
  std::vector<std::string> causes;
  if (std::string own = admission_ ? admission_->obstacle(now) : ""; !own.empty()) {
    causes.push_back(std::move(own));
  }
  std::vector<std::size_t> silent;
  std::vector<std::size_t> withholding;
  std::size_t voters = admission_ ? 0 : 1;
  for (const NodeId node : settings_.others()) {
    if (const std::string_view why = contacts_.mismatch(node, now); !why.empty()) {
      causes.push_back(fmt::format("it refuses node {}, because {}", node.index(), why));
    } else if (!contacts_.reachable(node, now)) {
      silent.push_back(node.index());
    } else if (contacts_.votes(node, now)) {
      ++voters;
    } else {
      withholding.push_back(node.index());
    }
  }
  const auto add = [&](const std::vector<std::size_t>& nodes, const char* one, const char* many) {
    if (nodes.empty()) return;
    causes.push_back(nodes.size() == 1 ? fmt::format("node {} {}", nodes.front(), one)
                                       : fmt::format("nodes {} {}", number_ranges(nodes), many));
  };
  const bool enough = settings_.is_majority(voters);
  if (enough && lease_end() > now) return {};
  if (!enough || !causes.empty()) add(silent, "is silent", "are silent");
  if (!enough) add(withholding, "is withholding its vote", "are withholding their votes");
  // A founder or joiner has its first lease within a round trip, if its frames get through.
  if (causes.empty() && session_ && !membership_.lease().since() &&
      now - session_->began() > settings_.lease) {
    return "it hears a majority, but gets no votes in time; its own frames may be lost or slow";
  }
  return listed(causes, "; ");
}

}  // namespace ringcheck::runtime

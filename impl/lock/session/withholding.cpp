#include <fmt/format.h>
#include <algorithm>

#include "impl/lock/session/member.hpp"
#include "model/support/text.hpp"

// The part of `Member` that deals with a node which may not vote yet: it probes the others, answers
// their probes, and says what keeps it out.

namespace ringcheck::runtime {

void Member::withhold(Admission::Cause cause) {
  admission_.emplace(settings_, stored_, cause, now_);
  next_probe_ = now_;
}

void Member::seek_admission() {
  if (now_ >= next_probe_) {
    next_probe_ = now_ + settings_.renewal_period();
    for (const NodeId node : settings_.others()) probe(node);
  }
  const std::optional<Admission::Result> result = admission_->decide(now_);
  if (!result) return;
  admission_.reset();
  generation_ = std::max(generation_, result->generation);
  founding_ = false;
  inherited_ = result->seen;
  superseded_ = std::max(inherited_[settings_.self.index()], table_.latest(self()).incarnation);
}

void Member::probe(NodeId node) {
  if (!contacts_.reads_only_version_1(node)) post(node, codec_.probe({settings_.seed, now_}));
}

void Member::post(NodeId to, Packet::Body body) {
  const Peer from{settings_.self, Incarnation::none};
  codec_.write({from, {to, Incarnation::none}, {}, generation_, 0, std::move(body)}, out_.frames);
}

void Member::handle_outside_session(Packet& packet) {
  const NodeId from = packet.from.node;
  if (const auto* asked = std::get_if<Probe>(&packet.body)) {
    Incarnations known = seen();
    known.resize(settings_.nodes);
    post(from,
         ProbeAnswer{asked->id, admission_ ? admission_->role(now_) : ProbeAnswer::Role::voter,
                     voter_.use_of(from, now_), stored_.former.sizes, std::move(known)});
  } else if (auto* answer = std::get_if<ProbeAnswer>(&packet.body)) {
    // The clock of another process with this id means nothing here.
    if (admission_ && answer->id.process == settings_.seed && answer->id.sent <= now_) {
      // Lease rule 8: a blank node passes on whom the others know, or two could pass for new.
      answer->seen.resize(settings_.nodes);
      std::ranges::transform(inherited_, answer->seen, inherited_.begin(), std::ranges::max);
      admission_->hear(from, packet.generation, std::move(*answer));
    }
  } else if (!packet.belongs_to_session()) {
    out_.inquiry = std::move(packet);
  } else if (packet.sender_version == 1 && std::holds_alternative<Exists>(packet.body)) {
    admission_->hear_old_release(packet, now_);
  }
}

Incarnations Member::seen() const {
  Incarnations all = stored_.seen;
  all.resize(std::max(all.size(), settings_.nodes));
  for (const NodeId node : NodeSet::first(settings_.nodes)) {
    const std::size_t at = node.index();
    all[at] = std::max({all[at], inherited_[at], table_.latest(node).incarnation});
  }
  return all;
}

// Lease rule 8: this must outlast a restart. It costs a write when a node is first heard of.
bool Member::knows_of_new_era() const {
  const NodeSet others = settings_.others();
  return std::any_of(others.begin(), others.end(), [this](NodeId node) {
    const Incarnation stored =
        node.index() < stored_.seen.size() ? stored_.seen[node.index()] : Incarnation::none;
    return era_of(table_.latest(node).incarnation) > era_of(stored);
  });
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
  if (causes.empty() && session_ && !session_->lease().since() &&
      now - session_->began() > settings_.lease) {
    return "it hears a majority, but gets no votes in time; its own frames may be lost or slow";
  }
  return listed(causes, "; ");
}

}  // namespace ringcheck::runtime

# Joins the files in `sources` into the file `copy`, and plants bugs in it, each behind bug("name").
#
# A bug is code that runs first in one function, which is found by its name alone. So the shipped
# code has no hooks, and may be reworded or moved between files. If a function or a name that a bug
# uses is gone, the build stops.
cmake_minimum_required(VERSION 3.25)

set(text [[
#include <map>
#include <ringcheck/detail/assert.hpp>
#include "tests/cluster/planted/switch.hpp"
#undef RINGCHECK_ASSERT
#define RINGCHECK_ASSERT(...)                      \
  if (::ringcheck::sim::assertions_on && !(__VA_ARGS__)) \
  ::ringcheck::detail::fail_assertion(#__VA_ARGS__, __FILE__, __LINE__)
static bool bug(std::string_view name) { return ringcheck::sim::planted_bug == name; }
]])
foreach(source IN LISTS sources)
  file(READ "${source}" part)
  string(APPEND text "${part}")
endforeach()

function(plant function code)
  string(REGEX MATCH "[ \n]${function}\\([^;{]*{" opening "${text}")
  if(NOT opening)
    message(FATAL_ERROR "No source defines ${function}; move its bugs in plant.cmake to its successor")
  endif()
  string(REPLACE "${opening}" "${opening}\n${code}\n" text "${text}")
  set(text "${text}" PARENT_SCOPE)
endfunction()

# Rule 1.
plant(Member::Member [[
  if (bug("incarnation not stored")) stored_.incarnation = std::min(stored_.incarnation, Incarnation::first);
  if (bug("generation not stored")) stored_.generation = {};]])

# Rule 2.
plant(Lease::extend [[if (bug("lease from receipt")) end_ = now + terms_.lease;]])
plant(Member::handle [[
  if (bug("vote for an earlier incarnation") && std::holds_alternative<Vote>(packet.body)) {
    packet.to = self();
    std::get<Vote>(packet.body).process = settings_.process();
  }]])

# Rule 3.
plant(Lease::expired [[if (bug("lapse not final")) return false;]])
plant(MemberSession::next_wake [[
  if (bug("lapse not final") && instant_of(context_.now) >= lease().end()) return next_round_;]])
plant(Membership::end_life [[if (bug("lapse clears notes")) voter_ = Voter{terms_, Instant::min()};]])
plant(Member::held_until [[if (bug("guard is a flag") && phase_ == Phase::inside) return never;]])

# Rule 4.
plant("Duration absence_limit" [[
  if (bug("no round trip")) return with_margin(lease);
  if (bug("no drift margin")) return lease + round;
  if (bug("no margin on the round")) return with_margin(lease) + round;]])
plant(Lease::detect_failures [[
  if (bug("lease known late")) {
    // The witnesses are counted first, and it is asked only then whether there was a lease.
    for (const NodeId node : terms_.others()) {
      NodeSet& witnesses = round.witnesses[node.index()];
      for (const Duration taken : round_limits(terms_.lease)) {
        if (vote.notes[node.index()].age > absence_limit(terms_.lease, taken) && now - round.sent <= taken) {
          witnesses.insert(voter);
        }
      }
      if (terms_.is_majority(witnesses.size())) table.mark_down({node, table.leased()[node.index()]});
    }
  }]])
plant(Lease::open_round [[
  if (bug("mixed rounds") && !rounds_.empty()) {
    Round next{++opened_, now, table.leased(), rounds_.back().witnesses};
    std::erase_if(rounds_, [&](const Round& it) { return is_over(it, now); });
    rounds_.push_back(next);
    return opened_;
  }]])
plant(Voter::Voter [[if (bug("restarted voter forgets")) renewed_.assign(terms.nodes, Instant::min());]])
plant(MembershipTable::learn [[
  if (bug("ages only") && peer > latest(peer.node)) latest_[peer.node.index()] = peer.incarnation;]])
plant(Member::handle [[
  if (auto* vote = std::get_if<Vote>(&packet.body); vote && bug("ages only")) {
    for (Vote::Note& note : vote->notes) note.down = {};
  }]])
plant(Links::post [[
  if (auto* data = std::get_if<Data>(&body); data && bug("leases not passed on")) data->leased = {};]])

# Rule 5.
plant(Membership::ring_due [[
  if (bug("no founding wait") && founder_) return *lease_->since();
  if (bug("no margin on the founding wait") && founder_) return *lease_->since() + terms_.lease;]])
plant(Membership::hear [[
  if (bug("old generation is heard") && generation < generation_) return Arrival::current;]])
plant(Member::handle [[
  if (const auto* old = std::get_if<Exists>(&packet.body);
      old && session_ && packet.generation < membership_.generation() && bug("renews an old generation")) {
    codec_.write({self(), packet.from, {}, packet.generation, 0,
                  vote_on(packet.from, packet.process, *old)}, out_.frames);
  }]])
plant(Membership::found_generation [[
  if (bug("shared generation")) {
    generation_ = next_after(generation_);
    return founding_ = true;
  }]])
plant(Membership::claim [[
  if (bug("claim without a lease") && !lease_->since()) {
    return founder_ ? LeaseClaim::member : LeaseClaim::leased;
  }]])
plant(Membership::is_member [[if (bug("founder is no member")) return in_ring;]])
plant(Lease::count [[
  for (Round& it : rounds_) {
    if (bug("one vacant vote is enough") && vote.vacant && it.number == vote.round) {
      it.vacant = NodeSet::first(terms_.nodes);
    }
  }]])
plant(FenceLayout::fits [[if (bug("fence wraps")) return true;]])
plant(Member::recover_from_overflow [[
  if (bug("overflow only lapses")) return lapse(Notice::Kind::overflowed);]])

# Rule 6.
plant(Links::post_through_others [[
  if (bug("no relay")) return;
  if (bug("one relay")) return post(to, data, *settings_->others().without(to).begin());]])
plant(Links::resend [[if (bug("no resend")) return;]])
plant(Links::accept [[
  if (bug("no numbers") && open && data.number <= link_to(from).delivered) return data.payload;]])
plant(Links::acknowledge_if_due [[if (bug("direct acknowledgement") && via) return post(from, Ack{});]])

# Rule 7. The node's own slot is otherwise unused, so it can mark the first call.
plant(Driver::resend_join [[
  Incarnation& called = join_sent_to_[self_.node.index()];
  if (bug("join sent once") && std::exchange(called, self_.incarnation) == self_.incarnation) return;]])
plant(Membership::ring_due [[if (bug("joins at once") && !founder_) return *lease_->since();]])

# Rule 8.
plant(Admission::cause_at_start [[if (bug("blank member counts")) return std::nullopt;]])
plant(Admission::meets_every_majority [[
  if (bug("any majority restores a member")) return settings_->is_majority(others.size() + 1);]])
plant(Admission::is_first_start [[
  if (bug("blank majority founds") && settings_->is_majority(tally.blank.size() + 1) &&
      settings_->self < *tally.blank.begin()) return true;]])
plant(Admission::is_new_member [[
  if (bug("unknown member is new") && !tally.voters.empty() &&
      tally.known.roster[settings_->self.index()].era == Era::none) return true;]])
plant(Admission::knows_other_cluster [[if (bug("other cluster ignored")) return false;]])
plant(Admission::decide_as_blank [[
  if (bug("named member does not follow")) const_cast<Tally&>(tally).named = false;]])
plant(Member::add_next_incarnation [[
  if (bug("next incarnation after a wipe") && superseded_ >= start_of(Era{2})) {
    superseded_ = Incarnation{2};
  }]])
plant(Member::accepts_sender [[
  if (bug("next incarnation after a wipe") || bug("replaced member is heard")) return true;]])
plant(Member::is_replaced [[
  if (bug("next incarnation after a wipe") || bug("replaced member is heard")) return false;]])
plant(Member::answer_probe [[
  if (bug("claim not stored") && probe.claim.era != Era::none) {
    stored_.ids.roster[asker.index()] = ids_.roster[asker.index()] = probe.claim;
  }]])
plant(Admission::update_claim [[
  if (bug("deaf copy claims") && cause_ == Cause::blank && claim_.era == Era::none) {
    claim_.era = next_after(ids_->roster[settings_->self.index()].era);
  }]])
plant(MemberSession::forget_votes [[if (bug("vote of a replaced member kept")) return;]])

# Rule 9.
plant(Admission::cause_at_start [[
  if (bug("changed member votes") && stored.incarnation != Incarnation::none) return std::nullopt;]])
plant(Admission::cluster_not_left [[if (bug("old majority not awaited")) return std::nullopt;]])
plant(Admission::quiet_until [[
  if (bug("waits for the new lease")) return since_ + with_margin(settings_->lease);]])
plant(former_clusters [[
  if (bug("going back is free") && stored.former.sizes.contains(settings.nodes) &&
      stored.settings.nodes != settings.nodes) return {};]])
plant(Admission::record [[
  if ((bug("change stored at once") || bug("change keeps the generation")) && cause_ == Cause::changed) {
    if (bug("change stored at once") && state.settings != recorded(*settings_)) {
      state.generation = next_after(state.generation);
    }
    state.settings = recorded(*settings_);
    state.former = former_;
  }]])
plant(Member::handle_outside_session [[
  if (bug("answer has the former generation") && admission_ && !stored_.former.sizes.empty()) {
    StoredState former;
    former.generation = Generation{static_cast<std::uint32_t>(stored_.generation) - 1};
    membership_.resume(former, instant());
  }]])

# Rule 10.
plant(Voter::use_of [[if (bug("twin not looked for")) return IdUse::free;]])
plant(Admission::may_vote [[if (bug("twin goes on") && cause_ == Cause::maybe_twin) return true;]])
plant(Member::Member [[if (bug("copy not noticed") && stored_.place.folder != 0) stored_.place = settings_.place;]])
plant(Admission::cause_at_start [[
  if (bug("clone not noticed")) const_cast<StoredState&>(stored).place.boot = 0;
  if (bug("copy needs any majority") && stored.incarnation != Incarnation::none &&
      stored.place.folder != settings.place.folder) {
    const_cast<StoredState&>(stored).place.folder = settings.place.folder;
    return Cause::maybe_twin;
  }]])
plant(Voter::is_only_process [[if (bug("second process is heard")) return true;]])
plant(Member::accepts_sender [[
  if (bug("data of another process") && std::holds_alternative<Data>(packet.body)) return true;]])

# Rule 11.
plant(Member::Member [[
  static bool was_ordered = false;
  if (bug("order kept") && settings_.self.index() == 1) {
    stored_.found_at_next_start = was_ordered |= stored_.found_at_next_start;
  }]])
plant(Admission::may_go_on_by_order [[
  if (bug("order despite the old cluster")) {
    const_cast<Admission*>(this)->heard_stranger_ = false;
    const_cast<Tally&>(tally).know_other_cluster = {};
  }]])

# Rule 12.
plant(Membership::resume [[
  if (bug("lender restarts at once")) const_cast<StoredState&>(stored).guards_may_outlive = false;]])
plant(Membership::end_life [[if (bug("lender returns at once")) had_guard = false;]])
plant(Member::leave [[
  if (bug("holder says goodbye")) {
    ringcheck::sim::planted_bug = "lender returns at once";
    end_session(why);
    ringcheck::sim::planted_bug = "holder says goodbye";
  }]])
plant(Member::parting_state [[if (bug("close not recorded")) return std::nullopt;]])

# Rule 13.
plant(FenceLayout::base_at [[if (bug("wall clock unused")) return {};]])
plant(FenceReservation::choose_base [[if (bug("ceilings unused")) forget_ceilings();]])
plant(Member::Member [[if (bug("ceiling not stored")) ceiling_ = stored_.ceiling = {};]])
plant(FenceLayout::fits [[if (bug("fences not reserved")) range.limit = end();]])
plant(Member::advance [[if (bug("floor waits for a cold start")) stored_.floor = {};]])
plant(Member::be_admitted [[if (bug("ceiling not inherited")) const_cast<Ticks&>(result.ceiling) = {};]])

# Rule 14.
plant(Member::check_cluster [[
  if (bug("cluster not checked") && ids_.cluster != ClusterId::none) return;
  if (bug("identities not merged") && ids_.cluster != ClusterId::none && std::holds_alternative<Exists>(packet.body)) {
    const_cast<MemberId&>(std::get<Exists>(packet.body).member) =
        packet.cluster == ids_.cluster ? std::get<Exists>(packet.body).member : MemberId{1};
  }]])
plant(Admission::hear [[
  if (bug("answers of any cluster")) const_cast<Packet&>(packet).cluster = ClusterId::none;]])
plant(Member::take_cluster [[if (bug("upgrade makes no identity")) return;]])

# The name rules, in their order.
plant(Names::tell_head [[if (bug("holds not reported") && kind == Kind::hold) return;]])
plant(Names::on_client_message [[if (bug("no wait for reports")) missing_ = {};]])
plant(Names::receive [[
  if (bug("earlier epoch taken") && head_ && message.epoch != epoch_) {
    return receive(from, {message.kind, epoch_, message.name, message.fence}, out);
  }]])
plant(Names::grant [[if (bug("name fence without epoch")) last_fence_ = Fence{Epoch{}, last_fence_.count()};]])
plant(Names::request [[
  if (bug("second request at once") && phase(name) == Phase::idle) own_.erase(name);]])
plant(Names::on_answer [[
  if (bug("late grant kept") && phase(answer.name) == Phase::idle) return void(own_.erase(answer.name));]])
plant(Names::take_back [[if (bug("overflow drops a request")) return;]])

file(WRITE "${copy}" "${text}")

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
  if (bug("generation not stored")) stored_.generation = generation_ = {};]])

# Rule 2.
plant(Lease::extend [[if (bug("lease from receipt")) end_ = now + settings_->lease;]])
plant(Member::handle [[
  if (bug("vote for an earlier incarnation") && std::holds_alternative<Vote>(packet.body)) {
    packet.to = self();
  }]])

# Rule 3.
plant(Lease::expired [[if (bug("lapse not final")) return false;]])
plant(MemberSession::next_wake [[
  if (bug("lapse not final") && context_.now >= lease_.end()) return next_round_;]])
plant(Member::end_session [[
  if (bug("lapse clears notes") && session_) voter_ = Voter{settings_, now_ - 10 * settings_.lease};]])
plant(Member::held_until [[if (bug("guard is a flag") && phase_ == Phase::inside) return never;]])

# Rule 4.
plant(Lease::absence_limit [[
  if (bug("no round trip")) return settings_->lease_and_margin();
  if (bug("no drift margin")) return settings_->lease + (now - round.sent);]])
plant(Lease::detect_failures [[
  for (const NodeId node : bug("lease known late") ? settings_->others() : NodeSet{}) {
    round.leased_before = table.leased();
    if (table.is_down({node, table.leased()[node.index()]})) {
      round.absences.push_back({node, vote.notes[node.index()].age});
    }
  }]])
plant(Lease::count [[
  static std::map<std::pair<const Lease*, NodeId>, NodeSet> last_called_it_absent;
  for (const Round& it : rounds_) {
    if (!bug("mixed rounds") || it.number != vote.round || it.answered.contains(voter)) continue;
    for (const NodeId node : settings_->others()) {
      NodeSet& voters = last_called_it_absent[{this, node}];
      if (opened_ == 1) voters = {};
      voters.erase(voter);
      if (vote.notes[node.index()].age > absence_limit(it, now)) voters.insert(voter);
      if (settings_->is_majority(voters.size())) table.mark_down({node, it.leased_before[node.index()]});
    }
  }]])
plant(Voter::Voter [[
  if (bug("restarted voter forgets")) renewed_.assign(settings.nodes, now - 10 * settings.lease);]])
plant(MembershipTable::learn [[
  if (bug("ages only") && peer > latest(peer.node)) latest_[peer.node.index()] = peer.incarnation;]])
plant(Member::handle [[
  if (auto* vote = std::get_if<Vote>(&packet.body); vote && bug("ages only")) {
    for (Vote::Note& note : vote->notes) note.down = {};
  }]])
plant(Links::post [[
  if (auto* data = std::get_if<Data>(&body); data && bug("leases not passed on")) data->leased = {};]])

# Rule 5.
plant(MemberSession::start_due [[if (bug("no founding wait") && founder_) return *lease_.since();]])
plant(Member::handle [[
  if (const auto* old = std::get_if<Exists>(&packet.body);
      old && session_ && packet.generation < generation_ && bug("renews an old generation")) {
    codec_.write({self(), packet.from, {}, packet.generation, 0,
                  voter_.answer(packet.from, *old, table_, now_)}, out_.frames);
  }]])
plant(Member::found_generation [[
  if (bug("shared generation")) {
    return take_generation(Generation{static_cast<std::uint32_t>(generation_) + 1}, true);
  }]])
plant(MemberSession::claim [[
  if (bug("claim without a lease") && !lease_.since()) {
    return founder_ ? LeaseClaim::member : LeaseClaim::leased;
  }]])
plant(MemberSession::is_member [[if (bug("founder is no member")) return standing() != Standing::joining;]])
plant(Lease::count [[
  for (Round& it : rounds_) {
    if (bug("one vacant vote is enough") && vote.vacant && it.number == vote.round) {
      it.vacant = NodeSet::first(settings_->nodes);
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
plant(MemberSession::start_due [[if (bug("joins at once") && !founder_) return *lease_.since();]])

# Rule 8.
plant(Admission::tally [[
  for (auto& heard : const_cast<Admission*>(this)->heard_) {
    if (!heard || !bug("blank member counts")) continue;
    heard->answer.seen[settings_->self.index()] = {};
    const_cast<Admission*>(this)->had_state_ = false;
  }]])
plant(Admission::meets_every_majority [[
  if (bug("any majority restores a member")) return settings_->is_majority(others.size() + 1);]])
plant(Member::knows_of_new_era [[if (bug("members not stored")) return false;]])
plant(Admission::is_new_member [[
  if (bug("other cluster ignored")) const_cast<Admission*>(this)->in_other_cluster_ = false;
  if (bug("no wait for witnesses") && settings_->is_majority(tally.answered.size() + 1)) return true;
  if (bug("new members do not wait") && settings_->is_majority(tally.blank.size() + 1)) return true;]])
plant(far_above [[if (bug("next incarnation after a wipe")) return known;]])

# Rule 9.
plant(Admission::cause_at_start [[
  if (bug("changed member votes") && stored.incarnation != Incarnation::none) return std::nullopt;]])
plant(Admission::cluster_not_left [[if (bug("old majority not awaited")) return std::nullopt;]])
plant(Admission::quiet_until [[
  if (bug("waits for the new lease")) return since_ + settings_->lease_and_margin();]])
plant(former_clusters [[
  if (bug("going back is free") && stored.former.sizes.contains(settings.nodes) &&
      stored.settings.nodes != settings.nodes) return {};]])
plant(Admission::record_change [[
  if ((bug("change stored at once") || bug("change keeps the generation")) && cause_ == Cause::changed) {
    if (bug("change stored at once") && state.settings != recorded(*settings_)) {
      state.generation = next_after(state.generation);
    }
    state.settings = recorded(*settings_);
    state.former = former_;
  }]])
plant(Admission::role [[
  if (bug("other cluster ignored")) const_cast<Admission*>(this)->in_other_cluster_ = false;]])
plant(Member::handle_outside_session [[
  if (bug("blank member tells nothing") && admission_) inherited_.assign(settings_.nodes, {});
  if (bug("answer has the former generation") && admission_ && !stored_.former.sizes.empty()) {
    generation_ = Generation{static_cast<std::uint32_t>(stored_.generation) - 1};
  }]])

# Rule 10.
plant(Voter::use_of [[if (bug("twin not looked for")) return ProbeAnswer::IdUse::free;]])
plant(Admission::may_vote [[if (bug("outdated twin goes on") && cause_ == Cause::outdated) return true;]])

# Rule 11.
plant(Member::Member [[if (bug("floor not applied")) generation_ = stored_.generation;]])
plant(Admission::floor_applies [[if (bug("floor never spent")) return settings_->fence_floor != 0;]])

# Rule 12.
plant(Member::wake [[
  if (bug("lender restarts at once") && store_due_ && !session_) silent_until_ = {};]])
plant(Member::leave [[if (bug("lender says goodbye")) settings_.lends_guards = false;]])
plant(Member::lapse [[if (bug("lender returns at once")) settings_.lends_guards = false;]])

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

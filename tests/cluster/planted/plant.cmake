# Copies the member's source and plants bugs in the copy, each behind bug("name").
# If the shipped text has changed so that a bug has no place, this stops the build.
cmake_minimum_required(VERSION 3.25)

set(folder "${copy}/impl/lock/member")
file(REMOVE_RECURSE "${copy}")
file(GLOB sources "${shipped}/*.?pp")
file(COPY ${sources} DESTINATION "${folder}")

function(plant name before after)
  file(READ "${folder}/${name}" text)
  string(FIND "${text}" "${before}" first)
  string(FIND "${text}" "${before}" last REVERSE)
  if(first EQUAL -1 OR NOT first EQUAL last)
    message(FATAL_ERROR "${name} must hold this text exactly once, or plant.cmake must follow "
                        "its change: ${before}")
  endif()
  string(REPLACE "@" "${before}" after "${after}")
  string(REPLACE "${before}" "${after}" text "${text}")
  file(WRITE "${folder}/${name}" "${text}")
endfunction()

# In each replacement, @ stands for the text that it replaces.

# Rule 1.
plant(member.cpp [[validate(settings);]] [[@
  if (bug("incarnation not stored")) stored.incarnation = {};
  if (bug("generation not stored")) stored.generation = {};]])

# Rule 2.
plant(lease.cpp [[round->sent + settings_->lease)]]
      [[(bug("lease from receipt") ? now : round->sent) + settings_->lease)]])
plant(member.cpp [[if (packet.to != self()) return;]] [[
  if (bug("vote for an earlier life") && std::holds_alternative<Vote>(packet.body)) packet.to = self();
  @]])

# Rule 3.
plant(member.cpp [[life_->lease().expired(now_)]] [[@ && !bug("lapse not final")]])
plant(member.cpp [[life_.reset();]] [[@
  if (bug("lapse clears notes")) voter_ = Voter{settings_, now_ - 10 * settings_.lease};]])
plant(member.cpp [[life_->lease().end() : Time::min()]]
      [[(bug("guard is a flag") ? never : life_->lease().end()) : Time::min()]])
plant(life.cpp [[std::min(next_round_, lease_.end())]] [[bug("lapse not final") ? next_round_ : @]])

# Rule 4.
plant(lease.cpp [[(now - round.sent)]] [[(bug("no round trip") ? Duration{} : @)]])
plant(lease.cpp [[settings_->lease_and_margin()]] [[(bug("no drift margin") ? settings_->lease : @)]])
plant(lease.cpp [[round.leased_before[node.index()]}]]
      [[(bug("lease known late") ? roll.leased() : round.leased_before)[node.index()]}]])
plant(lease.cpp [[if (roll.is_down(suspect) || age <= limit) continue;]] [[
  if (bug("lease known late") && age > limit && roll.is_down(suspect)) round.absences.push_back({node, age});
  @]])
plant(lease.hpp [[std::uint64_t opened_ = 0;]] [[@ NodeSet last_said_old_[max_nodes];]])
plant(lease.cpp [[detect(*round, vote, roll, now);]] [[@
  for (const NodeId node : bug("mixed rounds") ? settings_->others() : NodeSet{}) {
    NodeSet& old = last_said_old_[node.index()];
    old.erase(voter);
    if (vote.notes[node.index()].age > settings_->lease_and_margin() + (now - round->sent)) old.insert(voter);
    if (settings_->is_majority(old.size())) roll.bury({node, round->leased_before[node.index()]});
  }]])
plant(voter.cpp [[renewed_(settings.nodes, now)]]
      [[renewed_(settings.nodes, bug("restarted voter forgets") ? now - 10 * settings.lease : now)]])
plant(roll.hpp [[bury({peer.node, predecessor(peer.incarnation)});]] [[if (!bug("ages only")) @]])
plant(member.cpp [[roll_.bury({node, vote->notes[node.index()].down});]] [[if (!bug("ages only")) @]])
plant(links.cpp [[data.leased = roll_->leased();]] [[if (!bug("leases not passed on")) @]])

# Rule 5.
plant(life.cpp [[founder_ ? settings.lease_and_margin()]]
      [[founder_ ? (bug("no founding wait") ? Duration{} : settings.lease_and_margin())]])
plant(member.cpp [[if (packet.generation < generation_) return;]] [[
  if (const auto* old = std::get_if<Exists>(&packet.body);
      old && life_ && packet.generation < generation_ && bug("renews an old generation")) {
    codec_.write({self(), packet.from, {}, packet.generation, 0,
                  voter_.answer(packet.from, *old, roll_, now_)}, out_.frames);
  }
  @]])
plant(member.cpp [[lap * settings_.nodes + settings_.self.index()]]
      [[bug("shared generation") ? static_cast<std::uint64_t>(generation_) + 1 : @]])
plant(life.cpp [[Claim claim = founder_]] [[Claim claim = (founder_ && !bug("founder is no member"))]])
plant(life.cpp [[vacant && !founder_]] [[vacant && (!founder_ || bug("founder is no member"))]])
plant(life.cpp [[if (!lease_.since()) claim]] [[if (!lease_.since() && !bug("claim without a lease")) claim]])
plant(lease.cpp [[settings_->is_majority(round->vacant.size())]]
      [[bug("one vacant vote is enough") ? !round->vacant.empty() : @]])
plant(driver.cpp [[throw FenceOverflow{reaction.fence->epoch()};]] [[if (!bug("fence wraps")) @]])
plant(member.cpp [[(again || no_epoch_left)]] [[@ && !bug("overflow only lapses")]])

# Rule 6.
plant(links.cpp [[post(to, data, relay);]] [[{
    if (bug("no relay")) break;
    @
    if (bug("one relay")) break;
  }]])
plant(links.cpp [[void Links::resend() {]] [[@ if (bug("no resend")) return;]])
plant(links.cpp [[if (data.number <= link.delivered) return std::nullopt;]] [[
  if (bug("no numbers") && open && data.number <= link.delivered) return std::move(data.parcel);
  @]])
plant(links.cpp [[post(from, Ack{}, via);]]
      [[post(from, Ack{}, bug("direct acknowledgement") ? std::nullopt : via);]])

# Rule 7.
plant(life.cpp [[driver_->greet();]] [[if (!bug("greets once")) @]])
plant(life.cpp [[settings.lease / 2]] [[(bug("joins at once") ? Duration{} : @)]])

set(all "#include \"tests/cluster/planted/switch.hpp\"\n")
file(GLOB copies "${folder}/*.cpp")
foreach(source IN LISTS copies)
  string(APPEND all "#include \"${source}\"\n")
endforeach()
file(WRITE "${copy}/all.cpp" "${all}")

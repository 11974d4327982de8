#include "impl/lock/member/member.hpp"

#include <fmt/format.h>
#include <random>

#include "impl/lock/member/life.hpp"
#include "impl/lock/member/voter.hpp"

namespace ringcheck::runtime {

/// What outlasts a lapse: the disk, the voter and the application's wish. Between two lives a write
/// is under way, and the node neither votes nor sends.
class Member::Core {
 public:
  Core(Settings settings, StoredState stored, Time now)
      : settings_(std::move(settings)),
        codec_(settings_),
        roll_(settings_.nodes),
        voter_(settings_, now),
        jitter_(static_cast<std::uint32_t>(settings_.seed ^ settings_.seed >> 32) * max_nodes +
                settings_.self.index() + 1),
        now_(now),
        stored_(stored),
        generation_(stored.generation),
        postponed_(settings_.nodes) {
    roll_.bury(self());
  }

  /// Every input goes through here, so that none is handled after the lease has run out.
  template <class Handler>
  const Output& input(Time now, Handler handle) {
    clear_output();
    if (closed_) return out_;
    now_ = std::max(now_, now);
    try {
      if (life_ && life_->lease().expired(now_)) lapse(Notice::Kind::expired);
      if (!closed_) handle();
      if (life_) advance();
    } catch (const FenceOverflow& overflow) {
      make_room(overflow.epoch);
    } catch (const MemberLost& lost) {
      fail_without_recovery(fmt::format("node {} is lost or has closed", lost.node.index()));
    } catch (const std::exception& error) {
      fail(fmt::format("protocol '{}' has failed: {}", settings_.protocol->name, error.what()));
    }
    if (!life_ && !writing_ && !closed_) write_next_life();
    return out_;
  }

  void receive(std::string_view frame) {
    std::optional<Packet> packet = read(frame);
    if (!packet) return;
    if (packet->to.node == settings_.self) {
      handle(*packet);
    } else {
      out_.frames.entries.push_back({packet->to.node, out_.frames.buffer.size(), frame.size()});
      out_.frames.buffer += frame;
    }
  }

  void finish_write() {
    if (!writing_) return;
    if (stored_.generation != writing_->generation) voter_.change_generation(now_);
    stored_ = *std::exchange(writing_, std::nullopt);
    // What has been learned during the write may call for another.
    if (stored_.generation != generation_ || self() <= roll_.latest(settings_.self)) return;
    roll_.learn(self());
    life_.emplace(Life::Context{settings_, codec_, roll_, out_, now_}, self(), generation_,
                  std::exchange(founding_, false));
    for (std::optional<Packet>& waiting : postponed_) {
      if (auto packet = std::exchange(waiting, std::nullopt)) handle(*packet);
    }
  }

  void acquire() {
    if (wish_ == Wish::none) wish_ = Wish::wanted;
  }
  void cancel() {
    if (wish_ == Wish::wanted) wish_ = Wish::none;
  }
  void release(std::uint64_t fence) {
    if (wish_ == Wish::held && life_->fence() == fence) wish_ = Wish::none;
  }

  void close(Notice::Kind why) {
    end_life(why);
    closed_ = true;
    if (stored_.incarnation == Incarnation::none) return;
    for (const NodeId node : settings_.others()) {
      codec_.write({self(), roll_.latest(node), {}, stored_.generation, 0, Goodbye{}}, out_.frames);
    }
  }

  [[nodiscard]] Time next_wake() const {
    if (life_) return life_->next_wake();
    return closed_ || writing_ ? never : now_;
  }
  [[nodiscard]] Time held_until() const {
    return wish_ == Wish::held ? life_->lease().end() : Time::min();
  }
  [[nodiscard]] Peer self() const { return {settings_.self, stored_.incarnation}; }
  [[nodiscard]] Generation generation() const { return stored_.generation; }
  [[nodiscard]] Standing standing() const { return life_ ? life_->standing() : Standing::joining; }

 private:
  enum class Wish : std::uint8_t { none, wanted, held };

  void clear_output() {
    out_.lost = false;
    out_.notices.clear();
    out_.records.clear();
    out_.frames.entries.clear();
    out_.frames.buffer.clear();
    out_.store.reset();
    out_.granted.reset();
    out_.refusal.clear();
    out_.failure.clear();
  }

  std::optional<Packet> read(std::string_view frame) {
    try {
      Packet packet = codec_.read(frame);
      if (packet.from.node == settings_.self) {
        throw detail::DecodeError("its sender has this node's id; give each node its own");
      }
      if (packet.to.node != settings_.self && packet.via != settings_.self) {
        throw detail::DecodeError(
            fmt::format("it is for node {}; list the nodes in the same order everywhere",
                        packet.via.value_or(packet.to.node).index()));
      }
      if (packet.from.node == packet.to.node) throw detail::DecodeError("it is for its own sender");
      return packet;
    } catch (const detail::DecodeError& error) {
      out_.refusal =
          fmt::format("node {} refuses a frame: {}", settings_.self.index(), error.what());
      return std::nullopt;
    }
  }

  void handle(Packet& packet) {
    if (std::holds_alternative<Goodbye>(packet.body)) return roll_.bury(packet.from);
    if (packet.generation < generation_) return;
    if (packet.generation > generation_) take_generation(packet.generation, false);
    learn_from(packet);

    const auto* exists = std::get_if<Exists>(&packet.body);
    if (!life_) {
      // Answering late is no worse than a slow network, and saves a founder a round.
      if (exists != nullptr) postponed_[packet.from.node.index()] = packet;
      return;
    }
    if (exists != nullptr) {
      life_->answer(packet.from, *exists, voter_.answer(packet.from, *exists, roll_, now_));
    }
    if (packet.to != self()) return;
    if (!roll_.is_down(packet.from)) life_->receive_on_link(packet);
    if (const auto* vote = std::get_if<Vote>(&packet.body)) count(packet.from, *vote);
  }

  void learn_from(const Packet& packet) {
    roll_.learn(packet.from);
    roll_.learn(packet.to);
    if (const auto* vote = std::get_if<Vote>(&packet.body)) {
      for (const NodeId node : NodeSet::first(settings_.nodes)) {
        roll_.learn({node, vote->notes[node.index()].latest});
        roll_.bury({node, vote->notes[node.index()].down});
      }
    }
    if (life_ && roll_.is_down(self())) lapse(Notice::Kind::outdated);
  }

  void count(NodeId voter, const Vote& vote) {
    if (life_->count(voter, vote)) found_generation();
  }

  void advance() {
    if (now_ >= life_->next_round()) {
      // Without jitter, all nodes fall into step.
      const auto share = static_cast<Duration::rep>(768 + jitter_() % 513);
      const Exists exists = life_->renew(settings_.renewal_period() * share / 1024);
      count(settings_.self, voter_.answer(settings_.self, exists, roll_, now_));
      if (!life_) return;
    }
    life_->advance(wish_ != Wish::none);
    if (wish_ == Wish::wanted && life_->fence()) {
      wish_ = Wish::held;
      out_.granted = life_->fence();
    }
  }

  /// No two nodes can take the same generation, so each has at most one founder.
  void found_generation() {
    const std::uint64_t lap = static_cast<std::uint64_t>(generation_) / settings_.nodes + 1;
    const std::uint64_t next = lap * settings_.nodes + settings_.self.index();
    if (next > static_cast<std::uint64_t>(settings_.fence.last_generation())) {
      return fail(
          "the cluster has used its last generation, so fences cannot rise further; start a new "
          "cluster, and reset the fence that each resource remembers");
    }
    take_generation(Generation{static_cast<std::uint32_t>(next)}, true);
  }

  void take_generation(Generation generation, bool as_founder) {
    generation_ = generation;
    founding_ = as_founder;
    lapse(Notice::Kind::superseded);
  }

  /// A lapse brings the next epoch. If that cannot help, or did not, a new generation does.
  void make_room(Epoch epoch) {
    const std::pair here{generation_, epoch};
    const bool again = std::exchange(last_overflow_, here) == here;
    lapse(Notice::Kind::overflowed);
    const bool no_epoch_left =
        (static_cast<std::uint64_t>(epoch) + 1) >> settings_.fence.epoch_bits != 0;
    if (!closed_ && (again || no_epoch_left)) found_generation();
  }

  void lapse(Notice::Kind why) {
    if (!settings_.protocol->recovers && standing() != Standing::joining) {
      return fail_without_recovery("this node " + describe({why}));
    }
    end_life(why);
  }

  void end_life(Notice::Kind why) {
    if (wish_ == Wish::held) {
      wish_ = Wish::none;
      out_.lost = true;
    }
    if (!life_) return;
    const Notice notice{why, why == Notice::Kind::expired ? life_->lease().end() : now_, self(),
                        stored_.generation};
    out_.notices.push_back(notice);
    if (settings_.keep_log && life_->has_node())
      out_.records.emplace_back(log::End{describe(notice)});
    life_.reset();
    roll_.bury(self());
  }

  void write_next_life() {
    const Incarnation last =
        std::max(stored_.incarnation, roll_.latest(settings_.self).incarnation);
    if (last >= last_incarnation)
      return fail("it has used its last incarnation; start a new cluster");
    out_.store = writing_ = StoredState{successor(last), generation_};
  }

  void fail_without_recovery(std::string_view cause) {
    fail(
        fmt::format("{}, and protocol '{}' has no recovery; restart every node, or use a "
                    "protocol that has peer_down()",
                    cause, settings_.protocol->name));
  }

  void fail(std::string_view cause) {
    out_.failure = fmt::format("node {} stops: {}", settings_.self.index(), cause);
    close(Notice::Kind::failed);
  }

  Settings settings_;
  FrameCodec codec_;
  Roll roll_;
  Voter voter_;
  std::minstd_rand jitter_;
  Output out_;
  Time now_;

  StoredState stored_;
  std::optional<StoredState> writing_;
  Generation generation_;  ///< The highest that it has seen, which may not be on disk yet.
  bool founding_ = false;  ///< The next life is the founder of `generation_`.
  std::vector<std::optional<Packet>> postponed_;  ///< By node: an EXISTS that came during a write.
  std::optional<std::pair<Generation, Epoch>> last_overflow_;

  std::optional<Life> life_;
  Wish wish_ = Wish::none;  ///< It is `held` only while there is a life.
  bool closed_ = false;
};

Member::Member(Settings settings, StoredState stored, Time now) {
  validate(settings);
  core_ = std::make_unique<Core>(std::move(settings), stored, now);
}
Member::Member(Member&&) noexcept = default;
Member& Member::operator=(Member&&) noexcept = default;
Member::~Member() = default;

const Output& Member::wake(Time now) {
  return core_->input(now, [] {});
}
const Output& Member::receive(Time now, std::string_view frame) {
  return core_->input(now, [&] { core_->receive(frame); });
}
const Output& Member::stored(Time now) {
  return core_->input(now, [&] { core_->finish_write(); });
}
const Output& Member::acquire(Time now) {
  return core_->input(now, [&] { core_->acquire(); });
}
const Output& Member::cancel(Time now) {
  return core_->input(now, [&] { core_->cancel(); });
}
const Output& Member::release(Time now, std::uint64_t fence) {
  return core_->input(now, [&] { core_->release(fence); });
}
const Output& Member::close(Time now) {
  return core_->input(now, [&] { core_->close(Notice::Kind::closed); });
}

Time Member::next_wake() const { return core_->next_wake(); }
Time Member::held_until() const { return core_->held_until(); }
Peer Member::self() const { return core_->self(); }
Generation Member::generation() const { return core_->generation(); }
Standing Member::standing() const { return core_->standing(); }

}  // namespace ringcheck::runtime

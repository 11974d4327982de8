#include "impl/lock/formats/frame.hpp"

#include <fmt/format.h>

#include "impl/lock/formats/bytes.hpp"
#include "model/support/text.hpp"

namespace ringcheck::runtime {
namespace {

constexpr std::string_view frame_mark = "rc";
constexpr unsigned frame_version = 3;
/// How much of a cluster's or protocol's name a probe has.
constexpr std::size_t described_bytes = 80;

class PacketWriter {
 public:
  explicit PacketWriter(std::string& bytes) : out_(bytes) {}

  void put(const Packet& packet) {
    put(packet.from);
    put(packet.to);
    put(packet.via ? packet.via->index() + 1 : 0);
    put(packet.generation);
    put(packet.acknowledged);
    put(packet.body.index());
    std::visit([this](const auto& body) { this->put(body); }, packet.body);
  }

 private:
  template <class Scalar>
    requires std::is_scalar_v<Scalar>
  void put(Scalar value) {
    out_.number(static_cast<std::uint64_t>(value));
  }
  void put(MemberId member) { out_.fixed(fmt::underlying(member)); }
  void put(ProcessId process) { out_.fixed(fmt::underlying(process)); }
  void put(Ticks ticks) { put(ticks.count()); }
  void put(FenceRange range) {
    put(range.base);
    if (range.base != Ticks{}) put(range.limit);
  }
  void put(RosterEntry entry) {
    put(entry.era);
    put(entry.member);
  }
  void put(Peer peer) {
    put(peer.node.index());
    put(peer.incarnation);
  }
  void put(const Incarnations& incarnations) {
    put(!incarnations.empty());
    for (const Incarnation incarnation : incarnations) put(incarnation);
  }
  void put(const Exists& exists) {
    put(exists.round);
    put(exists.claim);
    put(exists.founders);
    put(exists.member);
    put(exists.fences);
    put(exists.wanted_ceiling);
  }
  void put(const Vote& vote) {
    put(vote.round);
    put(vote.vacant);
    for (const Vote::Note& note : vote.notes) {
      put(note.latest);
      put(note.down);
      put(note.age.count());
      put(note.era);
    }
    put(vote.process);
    put(vote.ceiling);
  }
  void put(const Data& data) {
    put(data.number);
    put(data.leased);
    put(data.payload.id);
    put(data.payload.entries);
    // Kind 0 is a batch about names, and the protocol's own kinds follow.
    if (data.payload.names) {
      put(0);
      put_all(*data.payload.names);
    } else {
      put(data.payload.message->kind() + 1);
      out_.value(data.payload.message->encoded());
    }
    put(data.fences);
  }
  void put(Ack /*ack*/) {}
  void put(Goodbye /*goodbye*/) {}
  void put(const NameMessage& message) {
    put(message.kind);
    put(message.epoch);
    out_.text(message.name);
    if (message.kind == NameMessage::Kind::grant) put(message.fence.count());
  }
  void put(Probe::Id id) {
    put(id.process);
    put(id.sent.time_since_epoch().count());
  }
  void put(const Probe& probe) {
    put(probe.id);
    out_.text(probe.cluster);
    out_.text(probe.protocol);
    put(probe.nodes);
    put(probe.lease.count());
    put(probe.claim);
  }
  void put(const ProbeAnswer& answer) {
    put(answer.id);
    put(answer.role);
    put(answer.asker);
    put_all(answer.former_sizes);
    put(answer.knows_other_cluster);
    put(answer.ceiling);
    put(answer.member);
    for (const RosterEntry entry : answer.roster) put(entry);
  }
  void put(const Dismissal& dismissal) {
    put(dismissal.process);
    put(dismissal.entry);
  }
  void put(Query query) { put(query.number); }
  void put(const Holdings::Lock& lock) {
    out_.text(lock.name);
    put(lock.fence);
    put(lock.wanted);
  }
  void put(const Holdings::Note& note) {
    put(note.age.count());
    out_.text(note.text);
  }
  void put(const Holdings& holdings) {
    put(holdings.number);
    put(holdings.held);
    put(holdings.waiting);
    put_all(holdings.locks);
    if (!holdings.notes.empty()) put_all(holdings.notes);
  }
  void put_all(const auto& items) {
    put(items.size());
    for (const auto& item : items) put(item);
  }

  ByteWriter out_;
};

// The order of evaluation inside braces is left to right, which these rely on.
class PacketReader {
 public:
  /// `in` is at the identity of the cluster.
  PacketReader(ByteReader in, const Settings& settings, std::size_t nodes)
      : in_(in), settings_(&settings), nodes_(nodes) {}

  Packet packet() {
    Packet packet = header();
    packet.body = body(up_to(std::variant_size_v<Packet::Body> - 1));
    if (!in_.done()) throw detail::DecodeError("it goes on past its end");
    if (packet.belongs_to_session() && packet.from.incarnation == Incarnation::none) {
      throw detail::DecodeError("its sender has no incarnation");
    }
    return packet;
  }

  /// Only what can be read without the sender's settings: the header, and the body of a probe.
  Packet foreign_packet() {
    Packet packet = header();
    if (const std::uint64_t kind = in_.number(); kind == Packet::Body{Probe{}}.index()) {
      packet.body = body(kind);
    }
    return packet;
  }

 private:
  template <class Scalar>
  Scalar up_to(Scalar most) {
    return static_cast<Scalar>(in_.number(static_cast<std::uint64_t>(most)));
  }
  Incarnation incarnation() { return up_to(last_incarnation); }
  Peer peer() { return {NodeId{up_to(nodes_ - 1)}, incarnation()}; }
  MemberId member() { return MemberId{in_.fixed()}; }
  ProcessId process() { return ProcessId{in_.fixed()}; }
  RosterEntry roster_entry() { return {up_to(exhausted_era), member()}; }
  Roster roster() {
    Roster all(nodes_);
    for (RosterEntry& one : all) one = roster_entry();
    return all;
  }
  Ticks ticks() { return Ticks{up_to(settings_->fence.end().count())}; }
  FenceRange fence_range() {
    const Ticks base = ticks();
    return {base, base == Ticks{} ? base : ticks()};
  }
  Packet header() {
    const ClusterId cluster{in_.fixed()};
    const ProcessId sender = process();
    Packet packet{.from = peer(), .to = peer(), .cluster = cluster, .process = sender};
    if (const std::size_t place = up_to(nodes_); place != 0) packet.via = NodeId{place - 1};
    packet.generation = up_to(last_generation);
    packet.acknowledged = in_.number();
    return packet;
  }
  Duration duration() { return Duration{up_to(Duration::max().count())}; }
  Incarnations incarnations() {
    Incarnations all(up_to(true) ? nodes_ : 0);
    for (Incarnation& one : all) one = incarnation();
    return all;
  }
  std::vector<Vote::Note> notes() {
    std::vector<Vote::Note> all(nodes_);
    for (Vote::Note& note : all)
      note = {incarnation(), incarnation(), duration(), up_to(exhausted_era)};
    return all;
  }
  detail::MessagePtr message(std::size_t kind) {
    try {
      return settings_->protocol->decode(kind, in_.value(), nodes_);
    } catch (const std::invalid_argument& no_wire_form) {
      throw detail::DecodeError(no_wire_form.what());
    }
  }
  std::string name() {
    const std::string_view text = in_.text();
    if (text.size() > max_name_bytes) throw detail::DecodeError("a name is too long");
    return std::string{text};
  }
  Payload payload() {
    Payload payload{in_.number(), in_.number()};
    if (const std::size_t kind = up_to(settings_->protocol->message_names.size()); kind != 0) {
      payload.message = message(kind - 1);
      return payload;
    }
    std::vector<NameMessage> all(up_to(Payload::max_batch));
    for (NameMessage& one : all) {
      one = {up_to(NameMessage::Kind::deny), up_to(Epoch{~std::uint32_t{0}}), name()};
      if (one.kind == NameMessage::Kind::grant) one.fence = Fence{one.epoch, in_.number()};
    }
    payload.names = std::make_shared<const std::vector<NameMessage>>(std::move(all));
    return payload;
  }
  Probe::Id probe_id() {
    return {process(), Time{Duration{static_cast<Duration::rep>(in_.number())}}};
  }
  std::set<std::size_t> sizes() {
    std::set<std::size_t> all;
    for (std::size_t left = up_to(max_nodes); left > 0; --left) all.insert(up_to(max_nodes));
    return all;
  }
  std::vector<Holdings::Lock> locks() {
    std::vector<Holdings::Lock> all(up_to(Holdings::max_listed));
    for (Holdings::Lock& one : all) one = {printable(name()), in_.number(), up_to(true)};
    return all;
  }
  std::vector<Holdings::Note> holder_notes() {
    std::vector<Holdings::Note> all(in_.done() ? 0 : up_to(Holdings::max_listed));
    for (Holdings::Note& one : all) one = {duration(), std::string{in_.text()}};
    return all;
  }
  Packet::Body body(std::size_t kind) {
    switch (kind) {
      case 0:
        return Exists{in_.number(),   up_to(LeaseClaim::member),
                      incarnations(), member(),
                      fence_range(),  ticks()};
      case 1:
        return Vote{in_.number(), up_to(true), notes(), process(), ticks()};
      case 2:
        return Data{in_.number(), incarnations(), payload(), fence_range()};
      case 3:
        return Ack{};
      case 4:
        return Goodbye{};
      case 5:
        return Probe{probe_id(), name(), name(), up_to(max_nodes), duration(), roster_entry()};
      case 6:
        return ProbeAnswer{probe_id(),
                           up_to(ProbeAnswer::Role::voter),
                           up_to(IdUse::running),
                           sizes(),
                           up_to(true),
                           ticks(),
                           member(),
                           roster()};
      case 7:
        return Query{in_.number()};
      case 8:
        return Holdings{in_.number(), in_.number(), in_.number(), locks(), holder_notes()};
      default:
        return Dismissal{process(), roster_entry()};
    }
  }

  ByteReader in_;
  const Settings* settings_;
  std::size_t nodes_;
};

std::string differences(const Probe& theirs, const Probe& ours) {
  std::vector<std::string> all;
  const auto compare = [&](std::string_view setting, const auto& there, const auto& here) {
    if (there != here)
      all.push_back(fmt::format("{} is {} there and {} here", setting, there, here));
  };
  const auto quoted = [](const std::string& name) {
    return "'" + clipped(name, 2 * described_bytes) + "'";
  };
  const auto seconds = [](Duration lease) {
    return fmt::format("{} s", std::chrono::duration<double>{lease}.count());
  };
  compare("the cluster's name", quoted(theirs.cluster), quoted(ours.cluster));
  compare("the protocol", quoted(theirs.protocol), quoted(ours.protocol));
  compare("the number of nodes", theirs.nodes, ours.nodes);
  compare("the lease", seconds(theirs.lease), seconds(ours.lease));
  return listed(all);
}

[[noreturn]] void refuse_foreign(const Packet& packet, const Probe& ours) {
  const auto* theirs = std::get_if<Probe>(&packet.body);
  const std::string which = theirs != nullptr ? differences(*theirs, ours) : "";
  ForeignFrame foreign{which.empty()
                           ? "it is from another cluster; give all nodes the same cluster "
                             "name, protocol, number of nodes and lease"
                           : "it is from another cluster: " + which};
  foreign.sender = packet.from.node;
  foreign.names_the_setting = !which.empty();
  foreign.is_probe = theirs != nullptr;
  throw ForeignFrame{foreign};
}

}  // namespace

FrameCodec::FrameCodec(const Settings& settings)
    : settings_(settings), identity_(settings.identity()) {
  set_cluster(ClusterId::none);
}

void FrameCodec::set_cluster(ClusterId cluster) {
  prefix_ = frame_mark;
  prefix_ += static_cast<char>(frame_version);
  ByteWriter out{prefix_};
  out.fixed(identity_);
  out.fixed(fmt::underlying(cluster));
  out.fixed(fmt::underlying(settings_.process()));
}

Probe FrameCodec::probe(Probe::Id id) const {
  return {id, clipped(settings_.cluster, described_bytes),
          clipped(settings_.protocol->name, described_bytes), settings_.nodes, settings_.lease};
}

void FrameCodec::write(const Packet& packet, FrameBatch& frames) const {
  const std::size_t offset = frames.buffer.size();
  frames.buffer += prefix_;
  PacketWriter{frames.buffer}.put(packet);
  const std::size_t size = frames.buffer.size() - offset;
  if (size > max_frame_bytes) {
    throw std::invalid_argument(
        fmt::format("a message takes {} bytes, and the limit is {}", size, max_frame_bytes));
  }
  frames.slices.push_back({packet.via.value_or(packet.to.node), offset, size});
}

Packet FrameCodec::read(std::string_view frame) const {
  if (frame.size() > max_frame_bytes) {
    throw detail::DecodeError(fmt::format("it is longer than {} bytes", max_frame_bytes));
  }
  if (!frame.starts_with(frame_mark) || frame.size() == frame_mark.size()) {
    throw detail::DecodeError("it is not from a ringcheck lock");
  }
  const unsigned version = static_cast<unsigned char>(frame[frame_mark.size()]);
  if (version != frame_version) {
    throw detail::DecodeError(
        fmt::format("it has frame version {}, and this release has version {}; run the same "
                    "release on every member",
                    version, frame_version));
  }
  ByteReader in{frame.substr(frame_mark.size() + 1)};
  if (in.fixed() != identity_) {
    refuse_foreign(PacketReader{in, settings_, max_nodes}.foreign_packet(), probe({}));
  }
  return PacketReader{in, settings_, settings_.nodes}.packet();
}

}  // namespace ringcheck::runtime

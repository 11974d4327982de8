#include "impl/lock/formats/frame.hpp"

#include <fmt/format.h>

#include "impl/lock/formats/bytes.hpp"
#include "model/support/text.hpp"

namespace ringcheck::runtime {
namespace {

constexpr std::string_view frame_mark = "rc";
constexpr unsigned last_frame_version = 2;
/// The mark, the version and the identity.
constexpr std::size_t prefix_bytes = 11;
/// How much of a cluster's or protocol's name a probe has.
constexpr std::size_t described_bytes = 80;

class PacketWriter {
 public:
  explicit PacketWriter(std::string& bytes) : out_(bytes) {}

  void put(const Packet& packet) {
    put(packet.from);
    put(packet.to);
    // A reader of version 1 takes a padded number like any other, so the padding can tell later
    // readers what the sender understands.
    const std::size_t via = packet.via ? packet.via->index() + 1 : 0;
    packet.sender_version > 1 ? out_.padded_number(via) : out_.number(via);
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
  }
  void put(const Vote& vote) {
    put(vote.round);
    put(vote.vacant);
    for (const Vote::Note& note : vote.notes) {
      put(note.latest);
      put(note.down);
      put(note.age.count());
    }
  }
  void put(const Data& data) {
    put(data.number);
    put(data.leased);
    put(data.payload.id);
    put(data.payload.entries);
    if (data.payload.names) return put_all(*data.payload.names);
    put(data.payload.message->kind());
    out_.value(data.payload.message->encoded());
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
  }
  void put(const ProbeAnswer& answer) {
    put(answer.id);
    put(answer.role);
    put(answer.asker);
    put_all(answer.former_sizes);
    put(answer.seen);
  }
  void put(Query query) { put(query.number); }
  void put(const Holdings::Lock& lock) {
    out_.text(lock.name);
    put(lock.fence);
    put(lock.wanted);
  }
  void put(const Holdings& holdings) {
    put(holdings.number);
    put(holdings.held);
    put(holdings.waiting);
    put_all(holdings.locks);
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
  PacketReader(std::string_view bytes, unsigned version, const Settings& settings,
               std::size_t nodes)
      : in_(bytes), version_(version), settings_(&settings), nodes_(nodes) {}

  Packet packet() {
    Packet packet = header(settings_->fence.last_generation());
    packet.body = body(up_to(std::variant_size_v<Packet::Body> - 1));
    if (!in_.done()) throw detail::DecodeError("it goes on past its end");
    if (packet.version() != version_) throw detail::DecodeError("its kind is not of its version");
    if (packet.belongs_to_session() && packet.from.incarnation == Incarnation::none) {
      throw detail::DecodeError("its sender has no incarnation");
    }
    return packet;
  }

  /// Only what can be read without the sender's settings: the header, and the body of a probe.
  Packet foreign_packet() {
    Packet packet = header(Generation{~std::uint32_t{0}});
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
  Packet header(Generation last_generation) {
    Packet packet{peer(), peer()};
    packet.sender_version = in_.next_is_padded() ? 2 : 1;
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
    for (Vote::Note& note : all) note = {incarnation(), incarnation(), duration()};
    return all;
  }
  detail::MessagePtr message() {
    const std::size_t kind = up_to(settings_->protocol->message_names.size() - 1);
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
    if (version_ == 1) {
      payload.message = message();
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
    return {in_.number(), Time{Duration{static_cast<Duration::rep>(in_.number())}}};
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
  Packet::Body body(std::size_t kind) {
    switch (kind) {
      case 0:
        return Exists{in_.number(), up_to(LeaseClaim::member), incarnations()};
      case 1:
        return Vote{in_.number(), up_to(true), notes()};
      case 2:
        return Data{in_.number(), incarnations(), payload()};
      case 3:
        return Ack{};
      case 4:
        return Goodbye{};
      case 5:
        return Probe{probe_id(), name(), name(), up_to(max_nodes), duration()};
      case 6:
        return ProbeAnswer{probe_id(), up_to(ProbeAnswer::Role::voter),
                           up_to(ProbeAnswer::IdUse::running), sizes(), incarnations()};
      case 7:
        return Query{in_.number()};
      default:
        return Holdings{in_.number(), in_.number(), in_.number(), locks()};
    }
  }

  ByteReader in_;
  unsigned version_;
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
  foreign.sender_version = packet.sender_version;
  foreign.names_the_setting = !which.empty();
  foreign.is_probe = theirs != nullptr;
  throw ForeignFrame{foreign};
}

}  // namespace

FrameCodec::FrameCodec(const Settings& settings) : settings_(settings) {
  const std::uint64_t identity = settings.identity();
  for (unsigned shift = 0; shift < 64; shift += 8)
    identity_ += static_cast<char>(identity >> shift);
}

Probe FrameCodec::probe(Probe::Id id) const {
  return {id, clipped(settings_.cluster, described_bytes),
          clipped(settings_.protocol->name, described_bytes), settings_.nodes, settings_.lease};
}

void FrameCodec::write(const Packet& packet, FrameBatch& frames) const {
  const std::size_t offset = frames.buffer.size();
  frames.buffer += frame_mark;
  frames.buffer += static_cast<char>(packet.version());
  frames.buffer += identity_;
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
  if (version < 1 || version > last_frame_version) {
    throw detail::DecodeError(fmt::format(
        "it has version {}, and this release reads versions 1 to {}", version, last_frame_version));
  }
  if (frame.size() < prefix_bytes) throw detail::DecodeError("it ends too soon");
  const std::string_view rest = frame.substr(prefix_bytes);
  if (!frame.substr(0, prefix_bytes).ends_with(identity_)) {
    refuse_foreign(PacketReader{rest, version, settings_, max_nodes}.foreign_packet(), probe({}));
  }
  return PacketReader{rest, version, settings_, settings_.nodes}.packet();
}

}  // namespace ringcheck::runtime

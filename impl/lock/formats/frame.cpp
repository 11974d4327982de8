#include "impl/lock/formats/frame.hpp"

#include <fmt/format.h>

#include "impl/lock/formats/bytes.hpp"

namespace ringcheck::runtime {
namespace {

constexpr std::string_view frame_mark = "rc";
constexpr char frame_version = 1;

/// Covers all that the nodes must agree on for the lock to be safe.
std::uint64_t identity_of(const Settings& settings) {
  std::string all;
  ByteWriter writer{all};
  writer.text(settings.cluster);
  writer.text(settings.protocol->name);
  writer.number(settings.protocol->message_names.size());
  for (const std::string& name : settings.protocol->message_names) writer.text(name);
  writer.number(settings.nodes);
  writer.number(static_cast<std::uint64_t>(settings.lease.count()));
  writer.number(settings.fence.epoch_bits);
  writer.number(settings.fence.count_bits);
  return fingerprint(all);
}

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
    put(data.payload.message->kind());
    out_.value(data.payload.message->encoded());
  }
  void put(Ack /*ack*/) {}
  void put(Goodbye /*goodbye*/) {}

  ByteWriter out_;
};

// The order of evaluation inside braces is left to right, which these rely on.
class PacketReader {
 public:
  PacketReader(std::string_view bytes, const detail::ProtocolDescriptor& protocol,
               std::size_t nodes)
      : in_(bytes), protocol_(&protocol), nodes_(nodes) {}

  Packet packet(Generation last_generation) {
    Packet packet{peer(), peer(), via(), up_to(last_generation), in_.number(), body()};
    if (!in_.done()) throw detail::DecodeError("it goes on past its end");
    if (packet.from.incarnation == Incarnation::none) {
      throw detail::DecodeError("its sender has no incarnation");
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
  std::optional<NodeId> via() {
    const std::size_t place = up_to(nodes_);
    return place == 0 ? std::nullopt : std::optional{NodeId{place - 1}};
  }
  Incarnations incarnations() {
    Incarnations all(up_to(true) ? nodes_ : 0);
    for (Incarnation& one : all) one = incarnation();
    return all;
  }
  std::vector<Vote::Note> notes() {
    std::vector<Vote::Note> all(nodes_);
    for (Vote::Note& note : all)
      note = {incarnation(), incarnation(), Duration{up_to(Duration::max().count())}};
    return all;
  }
  detail::MessagePtr message() {
    const std::size_t kind = up_to(protocol_->message_names.size() - 1);
    try {
      return protocol_->decode(kind, in_.value(), nodes_);
    } catch (const std::invalid_argument& no_wire_form) {
      throw detail::DecodeError(no_wire_form.what());
    }
  }
  Packet::Body body() {
    switch (up_to(std::variant_size_v<Packet::Body> - 1)) {
      case 0:
        return Exists{in_.number(), up_to(LeaseClaim::member), incarnations()};
      case 1:
        return Vote{in_.number(), up_to(true), notes()};
      case 2:
        return Data{in_.number(), incarnations(), {in_.number(), in_.number(), message()}};
      case 3:
        return Ack{};
      default:
        return Goodbye{};
    }
  }

  ByteReader in_;
  const detail::ProtocolDescriptor* protocol_;
  std::size_t nodes_;
};

std::string why_foreign(std::string_view frame) {
  if (!frame.starts_with(frame_mark) || frame.size() == frame_mark.size()) {
    return "it is not from a ringcheck lock";
  }
  if (const char version = frame[frame_mark.size()]; version != frame_version) {
    return fmt::format("it has version {}, and this release reads version {}",
                       unsigned{static_cast<unsigned char>(version)}, int{frame_version});
  }
  return "it is from another cluster; give all nodes the same cluster name, protocol, number of "
         "nodes and lease";
}

}  // namespace

FrameCodec::FrameCodec(const Settings& settings)
    : protocol_(settings.protocol),
      nodes_(settings.nodes),
      last_generation_(settings.fence.last_generation()),
      prefix_(std::string{frame_mark} + frame_version) {
  const std::uint64_t identity = identity_of(settings);
  for (unsigned shift = 0; shift < 64; shift += 8) prefix_ += static_cast<char>(identity >> shift);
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
  if (!frame.starts_with(prefix_)) throw detail::DecodeError(why_foreign(frame));
  return PacketReader{frame.substr(prefix_.size()), *protocol_, nodes_}.packet(last_generation_);
}

}  // namespace ringcheck::runtime

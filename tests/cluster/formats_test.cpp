// The state file and the frames.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <fstream>
#include <sstream>

#include <ringcheck/detail/codec.hpp>
#include <ringcheck/messages.hpp>

#include "impl/lock/formats/bytes.hpp"
#include "model/support/errors.hpp"
#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/support.hpp"

namespace ringcheck::sim {
namespace {

using detail::DecodeError;
using detail::Value;
using runtime::FrameCodec;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string sample(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream{RINGCHECK_SOURCE_DIR "/tests/cluster/samples/" + name}.rdbuf();
  return text.str();
}

using runtime::Era;
using runtime::MemberId;
using runtime::ProcessId;
using runtime::Ticks;

const runtime::StoredState sample_state{
    .incarnation = Incarnation{17},
    .generation = runtime::Generation{42},
    .settings = {0x552259ffe7a82a66, 3, std::chrono::seconds{1}},
    .former = {{4, 5}, std::chrono::seconds{5}},
    .ids = {runtime::ClusterId{0x9f3c51d07be2a846},
            MemberId{0x41d7a09c33e58b12},
            {{Era{2}, MemberId{0x07aa5e1b9c4d2f63}}, {}, {Era{1}, MemberId{0x41d7a09c33e58b12}}}},
    .place = {0x6b1e0c5a77d3f290, 0xd24f8a1360be95c7},
    .ceiling = Ticks{1'514'000'014},
    .floor = Ticks{4097},
    .guards_may_outlive = true};

runtime::StoredState read_state(std::string_view text) {
  return runtime::parse_state(text, NodeId{2}, "dir/state");
}

TEST(StateFile, KeptSampleIsReadAndWritten) {
  EXPECT_EQ(read_state(sample("state-v3.txt")), sample_state);
  EXPECT_EQ(state_text(sample_state, NodeId{2}), sample("state-v3.txt"));
}

TEST(StateFile, OfVersions1And2IsReadWithACeilingAboveTheFencesOfItsGeneration) {
  runtime::StoredState expected{.incarnation = Incarnation{17},
                                .generation = runtime::Generation{42},
                                .ceiling = Ticks{(std::int64_t{43} << 40) >> 28},
                                .guards_may_outlive = true};
  EXPECT_EQ(read_state(sample("state-v1.txt")), expected);
  expected.settings = sample_state.settings;
  expected.former = sample_state.former;
  expected.ids.roster = {{Era{1}}, {}, {Era{1}}};
  EXPECT_EQ(read_state(sample("state-v2.txt")), expected);
}

TEST(StateFile, OfTheLargestClusterIsWithinTheLimit) {
  runtime::StoredState state = sample_state;
  state.ids.roster.resize(max_nodes, {runtime::exhausted_era, MemberId{1}});
  for (std::size_t size = 1; size <= max_nodes; ++size) state.former.sizes.insert(size);
  EXPECT_EQ(read_state(state_text(state, NodeId{2})), state);
}

TEST(StateFile, SurvivesAnEditorThatChangesNoNumber) {
  std::string text = "\xEF\xBB\xBF";
  for (const char letter : sample("state-v3.txt")) {
    text += letter == '\n' ? " \r\n\r\n" : std::string(1, static_cast<char>(std::toupper(letter)));
  }
  EXPECT_EQ(read_state(text), sample_state);
}

TEST(StateFile, NoFlippedBitOrCutGivesAnotherState) {
  const std::string whole = sample("state-v3.txt");
  for (std::size_t at = 0; at < whole.size(); ++at) {
    if (at + 1 < whole.size()) {
      EXPECT_THROW(read_state(whole.substr(0, at)), InputError) << at;
    }
    for (int bit = 0; bit < 8; ++bit) {
      std::string text = whole;
      text[at] = static_cast<char>(text[at] ^ (1 << bit));
      try {
        EXPECT_EQ(read_state(text), sample_state) << text;
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), testing::StartsWith("dir/state: "));
      }
    }
  }
}

TEST(StateFile, ErrorsNameTheCause) {
  const auto refused = [](const std::string& text, const char* cause) {
    EXPECT_THAT([&] { read_state(text); }, ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  std::string lowered = sample("state-v3.txt");
  lowered.replace(lowered.find("42"), 2, "41");
  refused(lowered, "checksum does not match");
  refused("", "it is empty");
  refused(std::string(80, '\0'), "'ringcheck-state' line is missing");
  refused(std::string(5000, ' '), "far too long");
  refused("ringcheck-state 4\n", "has version 4");
  refused("ringcheck-state 1\nnode 2\nincarnation 4294967296\n", "not a number in range");
  refused(sample("state-v3.txt") + "generation 50\n", "goes on after the checksum");
  refused(state_text(sample_state, NodeId{1}), "of node 1, not of node 2");
}

runtime::Settings sample_settings() {
  return {.protocol = protocols()[0], .self = NodeId{1}, .nodes = 3};
}

std::string frame_of(const Packet& packet, const runtime::Settings& settings = sample_settings()) {
  runtime::FrameBatch frames;
  FrameCodec{settings}.write(packet, frames);
  return frames.buffer;
}

Packet packet_with(Packet::Body body) {
  return {{NodeId{0}, Incarnation{2}},
          {NodeId{1}, Incarnation{300}},
          {},
          runtime::Generation{3},
          7,
          std::move(body)};
}

/// One of each kind, from node 0 to node 1.
std::vector<Packet> sample_packets() {
  const runtime::Incarnations incarnations{Incarnation{2}, Incarnation{300}, Incarnation::none};
  const runtime::Vote::Note note{Incarnation{2}, Incarnation{1}, std::chrono::milliseconds{125},
                                 Era{1}};
  const messages::Token token{Fence{Epoch{2}, 1000}, {Epoch{2}, {}}};
  const auto message = protocols()[0]->decode(0, detail::encode(token), 3);
  Packet relayed = packet_with(runtime::Ack{});
  relayed.via = NodeId{2};
  using runtime::NameMessage;
  constexpr ProcessId process{77};
  constexpr runtime::FenceRange fences{Ticks{5000}, Ticks{5014}};
  const runtime::Probe::Id id{process, runtime::Time{std::chrono::seconds{5}}};
  const auto names = std::make_shared<std::vector<NameMessage>>();
  names->push_back({NameMessage::Kind::hold, Epoch{2}, "a"});
  names->push_back({NameMessage::Kind::grant, Epoch{2}, "job", Fence{Epoch{2}, 1000}});
  return {packet_with(runtime::Exists{9, runtime::LeaseClaim::member, incarnations, MemberId{5},
                                      fences, Ticks{5030}}),
          packet_with(runtime::Vote{9, true, {note, note, note}, process, Ticks{5014}}),
          packet_with(runtime::Data{8, incarnations, {12, 1000, message}, fences}),
          packet_with(runtime::Data{8, {}, {.id = 12, .names = names}}),
          relayed,
          packet_with(runtime::Goodbye{}),
          packet_with(FrameCodec{sample_settings()}.probe(id)),
          packet_with(runtime::ProbeAnswer{id,
                                           runtime::ProbeAnswer::Role::left,
                                           runtime::IdUse::unknown,
                                           {5},
                                           true,
                                           Ticks{5014},
                                           MemberId{5},
                                           sample_state.ids.roster}),
          packet_with(runtime::Query{4}),
          packet_with(runtime::Holdings{4, 1, 2, {{"job", 1000, true}}}),
          packet_with(runtime::Dismissal{process, {Era{2}, MemberId{6}}})};
}

std::string hex_lines(const std::vector<Packet>& packets) {
  std::string text;
  for (const Packet& packet : packets) {
    const std::string frame = frame_of(packet);
    for (const char byte : frame) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    text += '\n';
    EXPECT_EQ(frame_of(FrameCodec{sample_settings()}.read(frame)), frame);
  }
  return text;
}

TEST(FrameBatch, KeptSamplesAreReadAndWritten) {
  EXPECT_EQ(hex_lines(sample_packets()), sample("frames-v3.hex"));
}

// Stored state files have it, so a change would look like a change of settings.
TEST(Settings, KeepTheirHash) {
  EXPECT_EQ(sample_settings().identity(), sample_state.settings.identity);
}

std::string refusal_of(std::string_view frame) {
  return runtime::Member{sample_settings(), {}, {}}.receive({}, frame).refusal;
}

TEST(FrameBatch, ForeignOnesAreRefused) {
  const Packet ack = packet_with(runtime::Ack{});
  EXPECT_EQ(refusal_of(frame_of(ack)), "");
  std::vector<runtime::Settings> others(5, sample_settings());
  others[0].cluster = "other";
  others[1].protocol = protocols()[1];
  others[2].nodes = 5;
  others[3].lease *= 2;
  others[4].fence.count_bits = 20;
  for (const runtime::Settings& other : others) {
    EXPECT_THAT(refusal_of(frame_of(ack, other)), HasSubstr("another cluster"));
  }
  const std::array causes{"the cluster's name is 'other' there and '' here",
                          "the protocol is 'ring-on-demand' there and 'ring' here",
                          "the number of nodes is 5 there and 3 here",
                          "the lease is 2 s there and 1 s here"};
  for (std::size_t at = 0; at < causes.size(); ++at) {
    const Packet probe = packet_with(FrameCodec{others[at]}.probe({}));
    EXPECT_THAT(refusal_of(frame_of(probe, others[at])),
                testing::EndsWith(std::string{": "} + causes[at]));
  }
  EXPECT_THAT(refusal_of(""), HasSubstr("not from a ringcheck lock"));
  EXPECT_THAT(refusal_of("GET / HTTP/1.1"), HasSubstr("not from a ringcheck lock"));
  for (const int version : {1, 2, 4}) {
    EXPECT_THAT(refusal_of(std::string{"rc"} + static_cast<char>(version)),
                HasSubstr(fmt::format("has frame version {}, and this release has", version)));
  }
  EXPECT_THAT(refusal_of(frame_of(ack) + '\0'), HasSubstr("past its end"));
  EXPECT_THAT(refusal_of(frame_of(ack) + std::string(runtime::max_frame_bytes, 'x')),
              HasSubstr("longer than"));
}

TEST(FrameBatch, FieldsOutOfRangeAreRefused) {
  const auto refusal_after = [](void (*change)(Packet&)) {
    Packet packet = packet_with(runtime::Ack{});
    change(packet);
    return refusal_of(frame_of(packet));
  };
  EXPECT_THAT(refusal_after([](Packet& it) { it.from.node = NodeId{3}; }), HasSubstr("limit of 2"));
  EXPECT_THAT(refusal_after([](Packet& it) { it.from.node = NodeId{1}; }),
              HasSubstr("this node's id"));
  EXPECT_THAT(refusal_after([](Packet& it) { it.to.node = NodeId{2}; }), HasSubstr("for node 2"));
  EXPECT_THAT(refusal_after([](Packet& it) { it.from.incarnation = {}; }),
              HasSubstr("no incarnation"));
  EXPECT_THAT(refusal_after([](Packet& it) { it.body = runtime::Dismissal{{}, {Era{70'000}}}; }),
              HasSubstr("limit of 65537"));
}

std::string bytes_of(const Value& value) {
  std::string bytes;
  runtime::ByteWriter{bytes}.value(value);
  return bytes;
}

TEST(FrameBatch, EveryKindOfValueComesBack) {
  using Limits = std::numeric_limits<std::int64_t>;
  const std::tuple all{
      std::optional<bool>{}, true, false, Limits::min(), Limits::max(), -1, ~std::uint64_t{0},
      std::string{"a\0b", 3}};
  const std::string bytes = bytes_of(detail::encode(all));
  const Value back = runtime::ByteReader{bytes}.value();
  EXPECT_EQ(detail::Decoder{3}.read<std::remove_const_t<decltype(all)>>(back), all);
}

TEST(FrameBatch, NestingAndClaimedLengthsAreLimited) {
  Value nested;
  for (unsigned depth = 0; depth < runtime::max_message_depth; ++depth)
    nested = {Value::List{nested}};
  const std::string deepest = bytes_of(nested);
  EXPECT_NO_THROW(static_cast<void>(runtime::ByteReader{deepest}.value()));
  EXPECT_THROW(bytes_of({Value::List{nested}}), std::invalid_argument);

  const auto refused = [](const std::string& bytes, const char* cause) {
    EXPECT_THAT([&] { return runtime::ByteReader{bytes}.value(); },
                ThrowsMessage<DecodeError>(HasSubstr(cause)));
  };
  refused(deepest.substr(0, 2) + deepest, "nests more than 32");
  refused("\x05\xff\xff\xff\xff\xff\x01", "ends too soon");
  refused("\x03" + std::string(10, '\xff'), "more than 64 bits");
}

/// What a real cluster sends as it forms and is used.
std::vector<std::string> real_frames() {
  std::vector<std::string> frames;
  Cluster cluster{{protocols()[0]}};
  cluster.filter = [&](const Hop& hop) {
    if (hop.is<runtime::Data>() != nullptr) frames.push_back(hop.frame);
    return true;
  };
  form(cluster);
  for (const Packet& packet : sample_packets()) frames.insert(frames.end(), 3, frame_of(packet));
  return frames;
}

TEST(FrameBatch, AnyBytesAreDecodedOrRefused) {
  seed_rapidcheck();
  const std::vector<std::string> frames = real_frames();
  const FrameCodec codec{sample_settings()};
  constexpr std::size_t prefix = 27;
  unsigned decoded = 0;
  unsigned refused = 0;
  const auto feed = [&](const std::string& bytes) {
    try {
      const std::string again = frame_of(codec.read(bytes));
      RC_ASSERT(frame_of(codec.read(again)) == again);
      ++decoded;
    } catch (const DecodeError&) {
      ++refused;
      RC_ASSERT(!refusal_of(bytes).empty());
    }
  };
  EXPECT_TRUE(rc::check([&](const std::string& noise) {
    feed(noise);
    feed(frames[0].substr(0, prefix) + noise);
    const std::string& frame =
        frames[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, frames.size()))];
    for (std::size_t at = prefix; at < frame.size(); ++at) {
      feed(frame.substr(0, at) + noise);
      const char byte = at - prefix < noise.size() ? noise[at - prefix] : '\0';
      feed(frame.substr(0, at) + byte + frame.substr(at + 1));
    }
  }));
  EXPECT_GT(decoded, 500);
  EXPECT_GT(refused, 500);
}

// A peer that lies can break the lock, but it must not crash a member.
TEST(FrameBatch, MutatedOnesThatDecodeAreHandled) {
  unsigned handled = 0;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    Cluster cluster{{.protocol = protocols()[seed % 3], .seed = seed, .names = seed % 2}};
    const FrameCodec codec{{.protocol = protocols()[seed % 3], .nodes = 3}};
    cluster.may_fail = true;
    cluster.filter = [&](const Hop& hop) {
      if (cluster.pick(hop.is<runtime::Data>() != nullptr ? 2 : 100) != 0) return true;
      std::string frame = hop.frame;
      frame[frame.size() - 1 - cluster.pick(frame.size() / 2)] = static_cast<char>(cluster.pick(4));
      try {
        static_cast<void>(codec.read(frame));
      } catch (const DecodeError&) {
        return true;
      }
      cluster.after(0, [&cluster, &handled, frame, to = hop.to] {
        cluster.inject(to, frame);
        ++handled;
      });
      return true;
    };
    cluster.start_all();
    try {
      cluster.run_for(3);
    } catch (const Broken& broken) {
      RecordProperty(fmt::format("seed {}", seed), broken.what());
    }
  }
  EXPECT_GT(handled, 100);
}

TEST(FrameBatch, RefusedOnesLeaveARunningMemberAsItWas) {
  Cluster cluster{{protocols()[0]}};
  form(cluster);
  take(cluster, b);
  runtime::Member& member = *cluster[b].member;
  const runtime::Time until = member.held_until();
  for (const Packet& packet : sample_packets()) {
    const std::string frame = frame_of(packet);
    for (std::size_t size = 0; size < frame.size(); ++size) {
      const runtime::Output& out = member.receive({}, frame.substr(0, size));
      EXPECT_NE(out.refusal, "");
      EXPECT_TRUE(out.frames.slices.empty() && out.notices.empty() && !out.store);
    }
  }
  EXPECT_EQ(member.held_until(), until);
  cluster.release(b);
  take(cluster, c);
}

}  // namespace
}  // namespace ringcheck::sim

#include "impl/lock/formats/stored_state.hpp"

#include <fmt/format.h>
#include <charconv>
#include <sstream>

#include "impl/lock/formats/bytes.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck::runtime {
namespace {

constexpr std::uint32_t state_version = 3;

/// Reads "name number" pairs. Spacing, line ends, letter case and a byte order mark mean nothing.
class StateReader {
 public:
  StateReader(std::string_view text, std::string_view path) : path_(path) {
    if (text.size() > max_state_bytes) damaged("it is far too long");
    words_.str(lowered(without_byte_order_mark(text)));
  }

  template <class Number>
  Number field(std::string_view name, int base = 10) {
    if (std::string label; !(words_ >> label) || label != name) {
      damaged(fmt::format("its '{}' line is missing", name));
    }
    return next_number<Number>(name, base);
  }

  /// A line that has a count, and then that many numbers.
  std::vector<std::uint32_t> list(std::string_view name) {
    std::vector<std::uint32_t> all(field<std::uint8_t>(name));
    for (std::uint32_t& one : all) one = next_number<std::uint32_t>(name, 10);
    return all;
  }

  /// A line that has a count, and then that many eras, each with its member.
  Roster roster(std::string_view name) {
    Roster all(field<std::uint8_t>(name));
    for (RosterEntry& one : all) {
      one = {Era{next_number<std::uint32_t>(name, 10)},
             MemberId{next_number<std::uint64_t>(name, 16)}};
    }
    return all;
  }

  bool flag(std::string_view name) {
    const auto number = field<std::uint8_t>(name);
    if (number > 1) damaged(fmt::format("its '{}' is not 0 or 1", name));
    return number == 1;
  }

  void finish() {
    if (std::string extra; words_ >> extra) damaged("it goes on after the checksum");
  }

  [[noreturn]] void damaged(std::string_view cause) const {
    throw InputError(fmt::format(
        "{}: the lock's state file is damaged: {}. Do not edit it. Delete it and start this node "
        "again, which then joins as one that has lost its disk",
        path_, cause));
  }

 private:
  template <class Number>
  Number next_number(std::string_view name, int base) {
    std::string digits;
    words_ >> digits;
    Number number = 0;
    const char* last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, number, base);
    if (error != std::errc{} || end != last) {
      damaged(fmt::format("its '{}' is not a number in range", name));
    }
    return number;
  }

  std::string_view path_;
  std::istringstream words_;
};

std::string list_text(const auto& numbers) {
  std::string text = std::to_string(numbers.size());
  for (const auto number : numbers) text += fmt::format(" {}", static_cast<std::uint32_t>(number));
  return text;
}

// The checksum is of the text as the lock writes it, so reading a version takes its lines too.

std::string lines_of_version_1(const StoredState& state, NodeId node, std::uint32_t version) {
  return fmt::format("ringcheck-state {}\nnode {}\nincarnation {}\ngeneration {}\n", version,
                     node.index(), fmt::underlying(state.incarnation),
                     fmt::underlying(state.generation));
}

std::string lines_of_settings(const StoredState& state) {
  return fmt::format("identity {:016x}\nnodes {}\nlease {}\nformer-sizes {}\nformer-lease {}\n",
                     state.settings.identity, state.settings.nodes, state.settings.lease.count(),
                     list_text(state.former.sizes), state.former.longest_lease.count());
}

std::string lines_of_version_3(const StoredState& state) {
  std::string roster = std::to_string(state.ids.roster.size());
  for (const auto& [era, member] : state.ids.roster) {
    roster += fmt::format(" {} {:016x}", fmt::underlying(era), fmt::underlying(member));
  }
  return fmt::format(
      "cluster {:016x}\nmember {:016x}\nroster {}\nfolder {:016x}\nboot {:016x}\nceiling {}\n"
      "floor {}\nguards-may-outlive {:d}\nfound {:d}\n",
      fmt::underlying(state.ids.cluster), fmt::underlying(state.ids.member), roster,
      state.place.folder, state.place.boot, state.ceiling.count(), state.floor.count(),
      state.guards_may_outlive, state.found_at_next_start);
}

// Each of these returns the lines that it has read.

std::string read_settings(StateReader& reader, StoredState& state) {
  state.settings = {reader.field<std::uint64_t>("identity", 16),
                    reader.field<std::uint8_t>("nodes"),
                    Duration{reader.field<Duration::rep>("lease")}};
  for (const std::uint32_t size : reader.list("former-sizes")) state.former.sizes.insert(size);
  state.former.longest_lease = Duration{reader.field<Duration::rep>("former-lease")};
  return lines_of_settings(state);
}

std::string read_rest_of_version_2(StateReader& reader, StoredState& state) {
  const std::vector<std::uint32_t> seen = reader.list("seen");
  for (const std::uint32_t one : seen) state.ids.roster.push_back({era_of(Incarnation{one})});
  return fmt::format("seen {}\n", list_text(seen));
}

std::string read_rest_of_version_3(StateReader& reader, StoredState& state) {
  state.ids = {ClusterId{reader.field<std::uint64_t>("cluster", 16)},
               MemberId{reader.field<std::uint64_t>("member", 16)}, reader.roster("roster")};
  state.place = {reader.field<std::uint64_t>("folder", 16),
                 reader.field<std::uint64_t>("boot", 16)};
  state.ceiling = Ticks{reader.field<Ticks::rep>("ceiling")};
  state.floor = Ticks{reader.field<Ticks::rep>("floor")};
  state.guards_may_outlive = reader.flag("guards-may-outlive");
  state.found_at_next_start = reader.flag("found");
  return lines_of_version_3(state);
}

/// Under versions 1 and 2, a fence had its generation in place of a base. They did not
/// record whether guards were lent.
void fill_in_what_version_3_adds(StoredState& state) {
  state.ceiling = FenceLayout{}.ring_span() * (std::int64_t{fmt::underlying(state.generation)} + 1);
  state.guards_may_outlive = state.incarnation != Incarnation::none;
}

}  // namespace

std::string state_text(const StoredState& state, NodeId node) {
  const std::string body = lines_of_version_1(state, node, state_version) +
                           lines_of_settings(state) + lines_of_version_3(state);
  return fmt::format("{}checksum {:016x}\n", body, fingerprint(body));
}

StoredState parse_state(std::string_view text, NodeId node, std::string_view path) {
  StateReader reader{text, path};
  if (text.empty()) reader.damaged("it is empty");
  const auto version = reader.field<std::uint32_t>("ringcheck-state");
  if (version < 1 || version > state_version) {
    throw InputError(
        fmt::format("{}: the lock's state file has version {}, and this release reads versions 1 "
                    "to {}; run the release that wrote it",
                    path, version, state_version));
  }
  const NodeId owner{reader.field<std::uint32_t>("node")};
  StoredState state{Incarnation{reader.field<std::uint32_t>("incarnation")},
                    Generation{reader.field<std::uint32_t>("generation")}};
  std::string lines = lines_of_version_1(state, owner, version);
  if (version >= 2) lines += read_settings(reader, state);
  if (version == 2) lines += read_rest_of_version_2(reader, state);
  if (version == 3) lines += read_rest_of_version_3(reader, state);
  if (version < 3) fill_in_what_version_3_adds(state);
  if (reader.field<std::uint64_t>("checksum", 16) != fingerprint(lines)) {
    reader.damaged("its checksum does not match");
  }
  reader.finish();
  if (owner != node) {
    throw InputError(fmt::format(
        "{}: this is the state file of node {}, not of node {}; give each node a folder of its own",
        path, owner.index(), node.index()));
  }
  return state;
}

}  // namespace ringcheck::runtime

#include "impl/lock/formats/stored_state.hpp"

#include <fmt/format.h>
#include <cctype>
#include <charconv>
#include <sstream>

#include "impl/lock/formats/bytes.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck::runtime {
namespace {

constexpr std::uint32_t state_version = 2;

/// Reads "name number" pairs. Spacing, line ends, letter case and a byte order mark mean nothing.
class StateReader {
 public:
  StateReader(std::string_view text, std::string_view path) : path_(path) {
    if (text.size() > max_state_bytes) damaged("it is far too long");
    std::string lowered{without_byte_order_mark(text)};
    for (char& letter : lowered) {
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    words_.str(lowered);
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

  void finish() {
    if (std::string extra; words_ >> extra) damaged("it goes on after the checksum");
  }

  [[noreturn]] void damaged(std::string_view cause) const {
    throw InputError(fmt::format(
        "{}: the lock's state file is damaged: {}. Do not edit it or restore an older copy. If "
        "the other nodes are running, delete it and start this node again; deleting it on a "
        "majority of the nodes can make fences fall",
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

std::string checked_part(const StoredState& state, NodeId node, std::uint32_t version) {
  std::string text = fmt::format(
      "ringcheck-state {}\nnode {}\nincarnation {}\ngeneration {}\n", version, node.index(),
      static_cast<std::uint32_t>(state.incarnation), static_cast<std::uint32_t>(state.generation));
  if (version == 1) return text;
  return text +
         fmt::format(
             "identity {:016x}\nnodes {}\nlease {}\nformer-sizes {}\nformer-lease {}\nseen {}\n",
             state.settings.identity, state.settings.nodes, state.settings.lease.count(),
             list_text(state.former.sizes), state.former.longest_lease.count(),
             list_text(state.seen));
}

void read_fields_of_version_2(StateReader& reader, StoredState& state) {
  state.settings = {reader.field<std::uint64_t>("identity", 16),
                    reader.field<std::uint8_t>("nodes"),
                    Duration{reader.field<Duration::rep>("lease")}};
  for (const std::uint32_t size : reader.list("former-sizes")) state.former.sizes.insert(size);
  state.former.longest_lease = Duration{reader.field<Duration::rep>("former-lease")};
  for (const std::uint32_t seen : reader.list("seen")) state.seen.push_back(Incarnation{seen});
}

}  // namespace

std::string state_text(const StoredState& state, NodeId node) {
  const std::string body = checked_part(state, node, state_version);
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
  if (version == 2) read_fields_of_version_2(reader, state);
  if (reader.field<std::uint64_t>("checksum", 16) !=
      fingerprint(checked_part(state, owner, version))) {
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

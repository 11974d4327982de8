#include "impl/lock/formats/stored_state.hpp"

#include <fmt/format.h>
#include <cctype>
#include <charconv>
#include <sstream>

#include "impl/lock/formats/bytes.hpp"
#include "model/support/errors.hpp"

namespace ringcheck::runtime {
namespace {

constexpr std::uint32_t state_version = 1;

/// Reads "name number" pairs. Spacing, line ends, letter case and a byte order mark mean nothing.
class StateReader {
 public:
  StateReader(std::string_view text, std::string_view path) : path_(path) {
    if (text.size() > max_state_bytes) damaged("it is far too long");
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    std::string lowered{text};
    for (char& letter : lowered) {
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    words_.str(lowered);
  }

  template <class Number>
  Number field(std::string_view name, int base = 10) {
    std::string label;
    std::string digits;
    if (!(words_ >> label >> digits) || label != name) {
      damaged(fmt::format("its '{}' line is missing", name));
    }
    Number number = 0;
    const char* last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, number, base);
    if (error != std::errc{} || end != last) {
      damaged(fmt::format("its '{}' is not a number in range", name));
    }
    return number;
  }

  void finish() {
    if (std::string extra; words_ >> extra) damaged("it goes on after the checksum");
  }

  [[noreturn]] void damaged(std::string_view cause) const {
    throw InputError(fmt::format(
        "{}: the lock's state file is damaged: {}. Do not edit it or restore an older copy. If "
        "the other nodes are running and serving, delete it, wait two leases and start this node "
        "again; deleting it on a majority of the nodes can make fences fall",
        path_, cause));
  }

 private:
  std::string_view path_;
  std::istringstream words_;
};

std::string checked_part(const StoredState& state, NodeId node) {
  return fmt::format("ringcheck-state {}\nnode {}\nincarnation {}\ngeneration {}\n", state_version,
                     node.index(), static_cast<std::uint32_t>(state.incarnation),
                     static_cast<std::uint32_t>(state.generation));
}

}  // namespace

std::string state_text(const StoredState& state, NodeId node) {
  const std::string body = checked_part(state, node);
  return fmt::format("{}checksum {:016x}\n", body, fingerprint(body));
}

StoredState parse_state(std::string_view text, NodeId node, std::string_view path) {
  StateReader reader{text, path};
  if (text.empty()) reader.damaged("it is empty");
  if (const auto version = reader.field<std::uint32_t>("ringcheck-state");
      version != state_version) {
    throw InputError(fmt::format(
        "{}: the lock's state file has version {}, and this release reads version {}; run the "
        "release that wrote it",
        path, version, state_version));
  }
  const NodeId owner{reader.field<std::uint32_t>("node")};
  const StoredState state{Incarnation{reader.field<std::uint32_t>("incarnation")},
                          Generation{reader.field<std::uint32_t>("generation")}};
  if (reader.field<std::uint64_t>("checksum", 16) != fingerprint(checked_part(state, owner))) {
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

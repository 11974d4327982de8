#include <ringcheck/detail/show.hpp>

#include <fmt/format.h>
#include <array>

namespace ringcheck::detail {

std::string field_name(std::string_view names, std::size_t index) {
  for (; index > 0; --index) names.remove_prefix(names.find(',') + 1);
  names = names.substr(0, names.find(','));
  names.remove_prefix(names.find_first_not_of(' '));
  return std::string{names.substr(0, names.find_last_not_of(" _") + 1)};
}

std::string type_name(std::string_view signature) {
  constexpr std::string_view marker = "T = ";
  signature.remove_prefix(signature.find(marker) + marker.size());
  std::size_t start = 0;
  std::size_t end = 0;
  for (int nesting = 0; signature[end] != ';' && signature[end] != ']'; ++end) {
    if (signature[end] == '<') ++nesting;
    if (signature[end] == '>') --nesting;
    if (signature[end] == ':' && nesting == 0) start = end + 1;
  }
  return std::string{signature.substr(start, end - start)};
}

std::string joined(const std::vector<Shown>& fields) {
  std::string text;
  for (const Shown& field : fields) {
    if (field.text.empty()) continue;
    if (!text.empty()) text += ", ";
    if (!field.name.empty()) text += field.name + "=";
    text += field.text;
  }
  return text;
}

std::string show(NodeId node) { return std::to_string(node.index()); }

std::string show(Peer peer) {
  const auto restarts = static_cast<unsigned>(predecessor(peer.incarnation));
  if (restarts > 2) return fmt::format("{}'{}", peer.node.index(), restarts);
  return show(peer.node) + std::string(restarts, '\'');
}

std::string show(Timestamp timestamp) { return std::to_string(timestamp.value()); }

std::string show(Fence fence) {
  return fmt::format("{}.{}", static_cast<unsigned>(fence.epoch()), fence.count());
}

std::string show(Ticket ticket) {
  return fmt::format("{}@{}", ticket.node.index(), ticket.timestamp.value());
}

std::string show(Phase phase) {
  return std::array{"idle", "waiting", "inside"}.at(static_cast<std::size_t>(phase));
}

std::string show(Standing standing) {
  return std::array{"joining", "frozen", "active"}.at(static_cast<std::size_t>(standing));
}

}  // namespace ringcheck::detail

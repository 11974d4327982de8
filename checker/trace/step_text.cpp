#include "checker/trace/step_text.hpp"

#include <fmt/format.h>

#include <ringcheck/detail/assert.hpp>
#include <ringcheck/detail/show.hpp>

#include "model/support/text.hpp"

namespace ringcheck {

std::string word_for(std::string_view name) {
  std::string word = printable(name);
  // The reader takes a no-break space for a blank too.
  if (!word.empty() && word.find_first_of(" #\">=") == std::string::npos &&
      word.find("\xC2\xA0") == std::string::npos) {
    return word;
  }
  std::string quoted = "\"";
  for (const char letter : word) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

std::string single_spaced(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    result += letter;
    if (result.ends_with("\xC2\xA0")) result.replace(result.size() - 2, 2, " ");
    if (result.ends_with("  ")) result.pop_back();
  }
  return result;
}

std::string normalized(std::string_view value) {
  const auto is_digit = [](char it) { return it >= '0' && it <= '9'; };
  std::string text;
  char previous = ' ';
  for (const char letter : lowered(single_spaced(value))) {
    if (previous == ' ' && is_digit(letter) && !text.empty() && is_digit(text.back())) text += ' ';
    if (letter != ' ') text += letter;
    previous = letter;
  }
  return text;
}

const std::string& name_of(const Envelope& envelope, const ProtocolDescriptor& protocol) {
  return protocol.message_names.at(envelope.message->kind());
}

std::optional<Step> first_on_link(const World& world, const Step& like, std::string_view message) {
  for (const Step& step : world.steps()) {
    if (step.kind != like.kind || step.node != like.node || step.peer != like.peer) continue;
    if (message.empty() || name_of(world.envelope(step), world.protocol()) == message) return step;
  }
  return std::nullopt;
}

std::optional<Step> action_named(const World& world, NodeId node, std::string_view name,
                                 std::string_view argument) {
  std::optional<Step> found;
  for (const Step& step : world.steps()) {
    if (!is_action(step.kind) || step.node != node) continue;
    const detail::Action& action = world.protocol().actions.at(step.position);
    if (action.name != name) continue;
    if (action.show_argument == nullptr)
      return argument.empty() ? std::optional{step} : std::nullopt;
    if (std::to_string(step.argument) == argument) return step;
    if (!found && lowered(printable(action.show_argument(step.argument))) == lowered(argument))
      found = step;
  }
  return found;
}

bool keeps_time(const Wait& wait) {
  return std::ranges::count(wait.counted, wait.length) == std::ssize(wait.counted);
}

std::string counts_in(const Wait& wait, std::string_view separator) {
  std::vector<std::string> counts;
  counts.reserve(wait.counted.size());
  for (const Nanoseconds counted : wait.counted) counts.push_back(detail::show(counted));
  return listed(counts, separator);
}

std::string line_of(const World& world, const Step& step) {
  if (step.choices != Choices{})
    return fmt::format("{} {}{}", line_of(world, step.with({})), outcome_prefix,
                       static_cast<std::uint32_t>(step.choices));
  RINGCHECK_ASSERT(world.allows(step));
  const std::string_view verb = verb_of(step.kind);
  const std::size_t node = step.node.index();
  if (is_report(step.kind)) {
    return fmt::format("{} {} at {}", verb, detail::show(step.peer), node);
  }
  if (step.kind == StepKind::wait) {
    const Wait* const wait = step.wait.get();
    if (wait == nullptr) return fmt::format("{} TIME", verb);
    const std::string line = fmt::format("{} {}", verb, detail::show(wait->length));
    return keeps_time(*wait) ? line : line + " clocks " + counts_in(*wait, " ");
  }
  if (step.kind == StepKind::begin) return fmt::format("{} {}", verb, step.position + 1);
  if (is_action(step.kind)) {
    const detail::Action& action = world.protocol().actions.at(step.position);
    std::string line = fmt::format("{} {} {}", verb, node, word_for(action.name));
    if (action.show_argument == nullptr) return line;
    // Two arguments may be shown alike, and then only the number tells them apart.
    const std::string shown = action.show_argument(step.argument);
    const bool clear = action_named(world, step.node, action.name, shown) == step;
    return line + " " + (clear ? word_for(shown) : std::to_string(step.argument));
  }
  if (!is_on_link(step.kind)) return fmt::format("{} {}", verb, node);

  const std::string& name = name_of(world.envelope(step), world.protocol());
  std::string line =
      fmt::format("{} {}->{} {}", verb, step.peer.node.index(), node, word_for(name));
  if (first_on_link(world, step, name) != step) {
    line += fmt::format(" position {}", step.position + 1);
  }
  return line;
}

}  // namespace ringcheck

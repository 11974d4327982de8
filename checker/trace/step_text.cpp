#include "checker/trace/step_text.hpp"

#include <fmt/format.h>

#include <ringcheck/detail/assert.hpp>
#include <ringcheck/detail/show.hpp>

#include "model/support/text.hpp"

namespace ringcheck {

std::string word_for(std::string_view name) {
  std::string word = printable(name);
  // The reader takes a no-break space for a blank too.
  if (!word.empty() && word.find_first_of(" #\">") == std::string::npos &&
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

std::string line_of(const World& world, const Step& step) {
  RINGCHECK_ASSERT(world.allows(step));
  const std::string_view verb = verb_of(step.kind);
  const std::size_t node = step.node.index();
  if (step.kind == StepKind::notice || step.kind == StepKind::suspect) {
    return fmt::format("{} {} at {}", verb, detail::show(step.peer), node);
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

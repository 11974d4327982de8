#include <fmt/format.h>
#include <algorithm>

#include "impl/commands/commands.hpp"

// The `ringcheck` of a build without the checker, which has only the lock's commands.

int main(int argc, char** argv) {
  const std::string_view first = argc > 1 ? argv[1] : "";
  const auto& commands = ringcheck::lock_commands();
  const bool asked = first == "help" || first == "--help" || first == "-h";
  const std::string_view name = first == "help" && argc > 2 ? argv[2] : first;
  const auto* const chosen = std::ranges::find(commands, name, &ringcheck::LockCommand::name);
  if (chosen != commands.end() && asked)
    return chosen->run(2, std::array<const char*, 2>{argv[2], "--help"}.data());
  if (chosen != commands.end()) return chosen->run(argc - 1, argv + 1);
  if (first == "--version") {
    fmt::print("ringcheck {}\n", RINGCHECK_VERSION);
    return 0;
  }
  std::FILE* const out = asked ? stdout : stderr;
  fmt::print(out,
             "Runs a distributed lock. This build has no checker.\n"
             "Usage: ringcheck COMMAND [OPTIONS]\n\n"
             "Commands, which come first and have their own --help:\n");
  for (const auto& command : commands)
    fmt::print(out, "  {:<9} {}\n", command.name, command.summary);
  return asked ? 0 : 2;
}

#pragma once

#include <functional>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include <ringcheck/checker.hpp>

// A checking program: its protocols, flags and further commands, and the entry point that runs it.

namespace ringcheck {

/// What sets one checking program apart from another: `ringcheck` is one, and so is each user's.
struct Program {
  struct Flag {
    Option option;
    /// If there are any, the flag takes one of these words, and its value is that word's index.
    std::vector<std::string> choices{};
  };
  struct Protocol {
    std::string name;
    std::string summary;
    std::function<AnyModel(const OptionValues&)> make;
    bool by_default = true;
  };
  /// A command that reads its own arguments, the first of which is its name.
  struct Command {
    std::string name;
    std::string summary;
    std::function<int(int argc, const char* const* argv)> run;
  };

  std::string name;
  std::vector<Protocol> protocols{};
  std::vector<Flag> flags{};
  std::vector<Command> commands{};
  /// What --help says before the list of commands, and after it.
  std::string about = "Checks the real code of message-passing protocols in every order of events.";
  std::string next_step{};

  [[nodiscard]] OptionValues initial_values() const;
};

/// Where a command's results go. Nothing else in it prints.
struct Console {
  std::ostream& out;
  std::ostream& errors;
  /// A terminal for the progress line, if there is one. Escape sequences reach it unchanged.
  /// Without one, progress goes to `errors`.
  std::ostream* progress = nullptr;
};

/// Runs the command that the `typed` words ask for, the first of which is the program's path.
/// Returns the exit status, and reports every error itself.
[[nodiscard]] int run_program(const Program& program, std::span<const char* const> typed,
                              const Console& console);

/// As above, on the standard streams.
[[nodiscard]] int run_program(const Program& program, int argc, const char* const* argv);

}  // namespace ringcheck

// make-manual PROGRAM: writes ringcheck.1 and completion-tables.bash in the current folder, from
// the records that PROGRAM prints for its flags. model/support/command_line.hpp has their format.

#include <fmt/format.h>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "model/support/files.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream{text};
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::pair<std::string, std::string> first_word_and_rest(std::string_view line) {
  const std::string_view word = line.substr(0, line.find(' '));
  return {std::string{word}, std::string{line.substr(std::min(word.size() + 1, line.size()))}};
}

std::vector<std::string> lines_from_program(const std::string& arguments) {
  // NOLINTNEXTLINE(bugprone-command-processor): the words are the project's own.
  std::FILE* const pipe =
      ::popen(("RINGCHECK_HELP_RECORDS=1 \"$PROGRAM\" " + arguments).c_str(), "r");
  std::string text;
  for (int letter = 0; pipe != nullptr && (letter = std::fgetc(pipe)) != EOF;) {
    text += static_cast<char>(letter);
  }
  if (pipe == nullptr || ::pclose(pipe) != 0) throw std::runtime_error(arguments + " has failed");
  return split(text, '\n');
}

std::string roff(std::string_view text) {
  std::string escaped = "\\&";  // Or a dot at the start would be a request.
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '\'':
        escaped += "\\(aq";
        break;
      default:
        escaped += letter;
    }
  }
  return escaped;
}

class Manual {
 public:
  Manual() {
    for (const std::string& record : lines_from_program("--help")) {
      // A build without the checker prints the list as it is, and not as records.
      const std::string line = record.starts_with("text ") ? record.substr(5) : record;
      if (!line.starts_with("  ")) continue;
      const auto [name, summary] = first_word_and_rest(trimmed(line));
      add_command(name, trimmed(summary));
    }
    if (commands_.empty()) throw std::runtime_error("--help lists no commands");
  }

  [[nodiscard]] std::string man_page() const {
    return fmt::format(R"(.TH RINGCHECK 1 "" "{}" "User Commands"
.nh
.ad l
.SH NAME
ringcheck \- model checker for message\-passing protocols, and a distributed lock
.SH SYNOPSIS
.nf
{}.fi
.SH COMMANDS
{}{}.SH "SEE ALSO"
.BR flock (1)
.PP
The full manual is in
.IR /usr/share/doc/ringcheck .
)",
                       lines_from_program("--version").at(0), synopsis_, summaries_, sections_);
  }

  [[nodiscard]] std::string completion_tables() const {
    return fmt::format(R"(# bash completion for ringcheck, generated from its flags.

_ringcheck_commands='{}'
# For each command and flag, what follows the flag.
declare -gA _ringcheck_flags=(
{})

)",
                       listed(commands_, " "), values_);
  }

 private:
  void add_command(const std::string& name, std::string_view summary) {
    commands_.push_back(name);
    summaries_ += fmt::format(".TP\n.B {}\n{}\n", roff(name), roff(summary));
    sections_ += fmt::format(".SH \"{}\"\n", roff("ringcheck " + name));
    for (const std::string& record : lines_from_program(name + " --help")) {
      const auto [kind, text] = first_word_and_rest(record);
      if (kind == "usage") synopsis_ += roff(text) + '\n';
      if (kind == "group") sections_ += fmt::format(".SS \"{}\"\n", roff(text));
      if (kind == "flag") add_flag(name, text);
      if (kind == "help") sections_ += roff(text) + '\n';
      if (kind == "text" && !text.empty()) {
        sections_ += fmt::format(".PP\n{}\n", roff(text));
      }
    }
  }

  void add_flag(const std::string& command, std::string_view flag) {
    const auto [spellings, value] = first_word_and_rest(flag);
    std::vector<std::string> names = split(spellings, ',');
    // CLI11 writes a flag that turns something off as --no-x{false}.
    for (std::string& name : names) name.resize(std::min(name.size(), name.find('{')));
    sections_ += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n", roff(listed(names)), roff(value));
    for (const std::string& name : names) {
      if (name.starts_with('-')) values_ += fmt::format("  ['{} {}']='{}'\n", command, name, value);
    }
  }

  std::vector<std::string> commands_;
  std::string synopsis_;
  std::string summaries_;
  std::string sections_;
  std::string values_;
};

}  // namespace
}  // namespace ringcheck

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("name the program, and nothing else");
  ::setenv("PROGRAM", argv[1], 1);
  const ringcheck::Manual manual;
  ringcheck::write_output("ringcheck.1", manual.man_page());
  ringcheck::write_output("completion-tables.bash", manual.completion_tables());
} catch (const std::exception& error) {
  fmt::print(stderr, "make-manual: {}\n", error.what());
  return 1;
}

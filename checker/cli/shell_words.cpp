#include "checker/cli/shell_words.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cctype>

#include "model/support/text.hpp"

namespace ringcheck {
namespace {

std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char it) {
    return std::isalnum(it) != 0 || it == '.' || it == '/' || it == '-' || it == '_';
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string{text};
  // Only the shell's $'...' can spell a name that is not safe to print.
  const bool escaped = printable(text) != text;
  std::string word = escaped ? "$'" : "'";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (escaped && !plain(byte)) {
      word += fmt::format("\\{:03o}", byte);
    } else {
      word += letter == '\'' ? R"('\'')" : std::string{letter};
    }
  }
  return word + "'";
}

}  // namespace

std::string shell_path(const std::string& path) {
  return shell_word(path.starts_with('-') ? "./" + path : path);
}

std::string shell_command(std::string_view program, std::span<const char* const> arguments) {
  std::string command = shell_word(program);
  for (const char* argument : arguments) command += ' ' + shell_word(argument);
  return command;
}

}  // namespace ringcheck

#include "model/support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8.h>
#include <algorithm>
#include <charconv>
#include <iterator>
#include <range/v3/view/chunk_by.hpp>

#include "model/support/errors.hpp"

namespace ringcheck {
namespace {

bool controls_terminal(unsigned code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x61C || code == 0x200E ||
         code == 0x200F || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::string with_controls_replaced(std::string_view text, std::string (*replacement)(unsigned)) {
  std::string valid;
  utf8::replace_invalid(text.begin(), text.end(), std::back_inserter(valid));
  std::string result;
  for (auto next = valid.cbegin(); next != valid.cend();) {
    const auto first = next;
    if (const unsigned code = utf8::unchecked::next(next); controls_terminal(code)) {
      result += replacement(code);
    } else {
      result.append(first, next);
    }
  }
  return result;
}

}  // namespace

std::string lowered(std::string_view text) {
  std::string result{text};
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(utf8::starts_with_bom(text.begin(), text.end()) ? std::size(utf8::bom) : 0);
}

std::optional<std::uint64_t> whole_number(std::string_view text, std::uint64_t least,
                                          std::uint64_t most) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number < least || number > most) return {};
  return number;
}

std::string choose(std::string_view typed, const std::vector<std::string>& names,
                   std::string_view place, std::string_view what) {
  auto found = std::ranges::find(names, typed);
  if (found == names.end()) {
    const auto loosely = [](std::string_view name) { return lowered(trimmed(printable(name))); };
    found = std::ranges::find(names, loosely(typed), loosely);
  }
  if (found != names.end()) return *found;
  throw InputError(
      fmt::format("{}: '{}' is not {}; {}", place, clipped(typed, 60), what,
                  names.empty() ? "there are none" : "choose from " + printable(listed(names))));
}

std::string printable(std::string_view text) {
  return with_controls_replaced(text, [](unsigned /*code*/) { return std::string{" "}; });
}

std::string terminal_safe(std::string_view text) {
  return with_controls_replaced(
      text, [](unsigned code) { return code == '\n' ? "\n" : fmt::format("\\u{:04x}", code); });
}

std::string clipped(std::string_view text, std::size_t width) {
  if (text.size() <= width) return printable(text);
  const auto continues_character = [](unsigned char byte) { return (byte & 0xC0U) == 0x80; };
  while (width > 0 && continues_character(static_cast<unsigned char>(text[width]))) --width;
  return printable(text.substr(0, width)) + "...";
}

std::vector<std::string> wrapped(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  while (text.size() > width) {
    std::size_t space = text.rfind(' ', width);
    if (space == std::string_view::npos) space = text.find(' ');
    if (space == std::string_view::npos) break;
    lines.emplace_back(text.substr(0, space));
    text.remove_prefix(space + 1);
  }
  lines.emplace_back(text);
  return lines;
}

std::string with_commas(std::uint64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string count_of(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::to_string(fmt::join(items, separator));
}

std::string number_ranges(const std::vector<std::size_t>& numbers) {
  const auto adjacent = [](std::size_t left, std::size_t right) { return left + 1 == right; };
  std::vector<std::string> parts;
  for (const auto run : numbers | ranges::views::chunk_by(adjacent)) {
    parts.push_back(run.size() > 2 ? fmt::format("{}-{}", run.front(), run.back())
                                   : fmt::to_string(fmt::join(run, ", ")));
  }
  return listed(parts);
}

}  // namespace ringcheck

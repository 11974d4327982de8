#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reading the words that people type, and writing those that they read.

namespace ringcheck {

[[nodiscard]] std::string lowered(std::string_view text);
[[nodiscard]] std::string_view trimmed(std::string_view text);
/// Less the UTF-8 byte order mark that some editors put at the start of a file.
[[nodiscard]] std::string_view without_byte_order_mark(std::string_view text);
/// Digits and nothing else, if their value is within the range.
[[nodiscard]] std::optional<std::uint64_t> whole_number(std::string_view text, std::uint64_t least,
                                                        std::uint64_t most);
/// The name that `typed` spells, whatever its case. Otherwise throws an `InputError` that reads
/// "PLACE: 'typed' is not WHAT; choose from ...".
[[nodiscard]] std::string choose(std::string_view typed, const std::vector<std::string>& names,
                                 std::string_view place, std::string_view what);

/// Valid UTF-8 with spaces for the characters that can control a terminal: the C0 and C1 controls,
/// and Unicode's line separators and bidirectional controls. So it also stays on its line.
[[nodiscard]] std::string printable(std::string_view text);
/// Like `printable`, but it keeps line feeds and writes the other characters as "\u001b". That is
/// also JSON's escape, so compact or indented JSON keeps its meaning.
[[nodiscard]] std::string terminal_safe(std::string_view text);
/// Printable, and cut to about `width` bytes with "..." at the end.
[[nodiscard]] std::string clipped(std::string_view text, std::size_t width);
/// Lines of at most `width` bytes, broken at spaces. A longer word stays whole.
[[nodiscard]] std::vector<std::string> wrapped(std::string_view text, std::size_t width);
/// "1,324"
[[nodiscard]] std::string with_commas(std::uint64_t number);
/// "1 step", "1,324 steps"
[[nodiscard]] std::string count_of(std::uint64_t number, std::string_view noun);
/// "a, b, c"
[[nodiscard]] std::string listed(const std::vector<std::string>& items,
                                 std::string_view separator = ", ");
/// "0, 2-31"
[[nodiscard]] std::string number_ranges(const std::vector<std::size_t>& numbers);

}  // namespace ringcheck

#pragma once

#include <fmt/format.h>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/support/errors.hpp"
#include "model/support/text.hpp"

// The lexer of trace files. It splits one line into words: bare ones, quoted ones and "->".

namespace ringcheck {

/// Takes words from left to right. Its errors are `InputError`s that begin with `place`.
class LineScanner {
 public:
  static constexpr std::string_view arrow = "->";

  LineScanner(std::string_view line, std::string place) : rest_(line), place_(std::move(place)) {
    skip_blanks();
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", place_, cause));
  }
  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] const std::string& place() const { return place_; }
  /// What follows the #, once all words are taken.
  [[nodiscard]] std::string_view comment() const { return comment_; }

  std::string next(std::string_view what) {
    if (done()) fail(fmt::format("the line ends where {} should be; add it", what));
    std::string word = rest_.front() == '"' ? quoted() : bare();
    skip_blanks();
    return word;
  }
  std::string among(const std::vector<std::string>& names, std::string_view what) {
    return choose(next(what), names, place_, what);
  }
  [[nodiscard]] bool next_begins(std::string_view prefix) const {
    return lowered(rest_.substr(0, prefix.size())) == prefix;
  }
  /// Takes `keyword` if it comes next.
  bool take(std::string_view keyword) {
    LineScanner ahead = *this;
    if (done() || lowered(ahead.next(keyword)) != keyword) return false;
    *this = std::move(ahead);
    return true;
  }
  void require(std::string_view keyword, std::string_view example) {
    if (!take(keyword)) fail(fmt::format("'{}' is missing; write it like '{}'", keyword, example));
  }
  [[nodiscard]] std::uint64_t number_in(std::string_view word, std::string_view what,
                                        std::uint64_t least, std::uint64_t most) const {
    if (const auto number = whole_number(word, least, most)) return *number;
    fail(fmt::format("'{}' is not {}; use a whole number from {} to {}", clipped(word, 60), what,
                     least, most));
  }
  std::uint64_t number(std::string_view what, std::uint64_t least, std::uint64_t most) {
    return number_in(next(what), what, least, most);
  }
  void finish() const {
    if (done()) return;
    fail(
        fmt::format("'{}' is left over; remove it, or begin a comment with #", clipped(rest_, 60)));
  }

 private:
  /// The length of the blank that the rest begins with. Pasted text brings no-break spaces.
  [[nodiscard]] std::size_t blank() const {
    if (rest_.starts_with("\xC2\xA0")) return 2;
    return rest_.starts_with(' ') || rest_.starts_with('\t') ? 1 : 0;
  }
  void skip_blanks() {
    while (blank() > 0) rest_.remove_prefix(blank());
    if (rest_.starts_with('#')) comment_ = std::exchange(rest_, {}).substr(1);
  }
  char pop() {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }
  std::string bare() {
    if (rest_.starts_with(arrow)) return {pop(), pop()};
    std::string word;
    while (!done() && blank() == 0 && rest_.front() != '#' && !rest_.starts_with(arrow)) {
      word += pop();
    }
    return word;
  }
  std::string quoted() {
    std::string word;
    for (pop(); !done();) {
      const char letter = pop();
      if (letter == '"') return word;
      word += letter == '\\' && !done() ? pop() : letter;
    }
    fail("a quotation is not closed; add the \" at its end");
  }

  std::string_view rest_;
  std::string_view comment_;
  std::string place_;
};

}  // namespace ringcheck

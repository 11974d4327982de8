#pragma once

#include <ostream>
#include <streambuf>
#include <string_view>

#include "model/support/text.hpp"

// All that a checking command prints goes through this stream, so no report has to remember to
// escape the names, file contents and exception messages that it quotes.

namespace ringcheck {

/// Passes each write on to `target` as `terminal_safe` text. A write must hold whole characters.
class SafeStream : private std::streambuf, public std::ostream {
 public:
  explicit SafeStream(std::ostream& target) : std::ostream(this), target_(target) {}

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    return target_ << terminal_safe({text, static_cast<std::size_t>(size)}) ? size : 0;
  }
  int overflow(int byte) override {
    const char letter = static_cast<char>(byte);
    return xsputn(&letter, 1) == 1 ? byte : std::char_traits<char>::eof();
  }
  int sync() override { return target_.flush() ? 0 : -1; }

  std::ostream& target_;
};

}  // namespace ringcheck

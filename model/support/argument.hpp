#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/support/text.hpp"

namespace ringcheck {

/// What was typed after one flag. Each way to read it throws an `InputError` that says what is
/// `allowed`, if the text is malformed or outside the range.
struct Argument {
  using Time = std::chrono::nanoseconds;
  enum class Unit : bool { required, seconds_if_none };

  std::string flag;
  std::string_view typed;
  std::string_view text = trimmed(typed);

  [[noreturn]] void refuse(std::string_view allowed) const;
  [[nodiscard]] bool is_unlimited() const { return lowered(text) == "unlimited"; }
  [[nodiscard]] std::uint64_t number(std::uint64_t least, std::uint64_t most) const;
  [[nodiscard]] std::optional<std::uint64_t> number_or_unlimited(std::uint64_t most) const;
  [[nodiscard]] std::uint64_t bytes(std::uint64_t least, std::uint64_t most,
                                    std::string_view allowed) const;
  [[nodiscard]] Time time(Time least, Time most, Unit unit, std::string_view allowed) const;
  [[nodiscard]] std::string path() const;
};

}  // namespace ringcheck

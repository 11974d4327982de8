#include "model/support/argument.hpp"

#include <fmt/format.h>
#include <charconv>
#include <cmath>
#include <map>

#include "model/support/errors.hpp"

namespace ringcheck {
namespace {

using Units = std::map<std::string, double>;

/// A number and one of `units`, as a multiple of the unit whose factor is 1.
template <class Count>
Count quantity(const Argument& it, const Units& units, Count least, Count most,
               std::string_view allowed) {
  double value = 0;
  const auto [end, error] = std::from_chars(it.text.begin(), it.text.end(), value);
  const auto unit = units.find(lowered(trimmed({end, it.text.end()})));
  if (error != std::errc{} || unit == units.end()) it.refuse(allowed);
  value = std::round(value * unit->second);
  if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most)))
    it.refuse(allowed);
  return static_cast<Count>(value);
}

}  // namespace

void Argument::refuse(std::string_view allowed) const {
  throw InputError(
      fmt::format("{}: '{}' is not allowed; use {}", flag, clipped(text, 60), allowed));
}

std::uint64_t Argument::number(std::uint64_t least, std::uint64_t most) const {
  if (const auto value = whole_number(text, least, most)) return *value;
  refuse(fmt::format("a whole number from {} to {}", least, most));
}

std::optional<std::uint64_t> Argument::number_or_unlimited(std::uint64_t most) const {
  if (const auto value = whole_number(text, 0, most); value || is_unlimited()) return value;
  refuse(fmt::format("a whole number from 0 to {}, or 'unlimited'", most));
}

std::uint64_t Argument::bytes(std::uint64_t least, std::uint64_t most,
                              std::string_view allowed) const {
  Units units{{"", 1}, {"b", 1}};
  double factor = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    factor *= 1024;
    for (const char* suffix : {"", "b", "ib"}) units[prefix + suffix] = factor;
  }
  return quantity(*this, units, least, most, allowed);
}

Argument::Time Argument::time(Time least, Time most, Unit unit, std::string_view allowed) const {
  Units units{{"us", 1e3},   {"ms", 1e6},  {"s", 1e9},   {"m", 6e10},
              {"min", 6e10}, {"h", 36e11}, {"d", 864e11}};
  if (unit == Unit::seconds_if_none || text == "0") units[""] = units["s"];
  return Time{quantity(*this, units, least.count(), most.count(), allowed)};
}

std::string Argument::path() const {
  // CLI11 takes whatever follows a flag for its value.
  if (typed.empty() || typed.starts_with("--")) refuse("a path");
  return std::string{typed};
}

}  // namespace ringcheck

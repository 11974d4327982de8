#include "impl/lock/client/protocol.hpp"

#include <fmt/format.h>

#include "impl/lock/claims.hpp"
#include "model/support/text.hpp"

namespace ringcheck::runtime {

Line::Line(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  for (std::size_t tab = 0; tab != std::string_view::npos; text.remove_prefix(tab + 1)) {
    tab = text.find('\t');
    fields_.emplace_back(text.substr(0, tab));
  }
}

std::string Line::text(std::size_t field) const { return field < size() ? fields_[field] : ""; }

std::uint64_t Line::number(std::size_t field, std::uint64_t most) const {
  if (const auto value = whole_number(text(field), 0, most)) return *value;
  throw MalformedLine(fmt::format("field {} of '{}' is '{}'; give a whole number up to {}", field,
                                  clipped(word(), 20), clipped(text(field), 40), most));
}

Duration Line::time(std::size_t field, Duration most) const {
  constexpr std::chrono::microseconds unit{1};
  return unit * static_cast<Duration::rep>(number(field, static_cast<std::uint64_t>(most / unit)));
}

std::string fault_of_claim(std::string_view name, std::string_view value) {
  if (value.size() <= max_value_bytes && printable(value) == value) return fault_of_name(name);
  return fmt::format(
      "the value '{}' is not allowed; use up to {} bytes of UTF-8 with no control character",
      clipped(value, 40), max_value_bytes);
}

}  // namespace ringcheck::runtime

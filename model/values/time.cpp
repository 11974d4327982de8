#include "model/values/time.hpp"

#include <fmt/format.h>
#include <ringcheck/detail/show.hpp>

namespace ringcheck::detail {

std::string show(std::chrono::nanoseconds length) {
  const std::int64_t count = length.count();
  if (count == 0) return "0";
  const auto size =
      count < 0 ? -static_cast<std::uint64_t>(count) : static_cast<std::uint64_t>(count);
  const auto [unit, name, places] = size >= 1'000'000'000 ? std::tuple{1'000'000'000U, "s", 9}
                                    : size >= 1'000'000   ? std::tuple{1'000'000U, "ms", 6}
                                                          : std::tuple{1'000U, "us", 3};
  std::string fraction = fmt::format(".{:0{}}", size % unit, places);
  fraction.erase(fraction.find_last_not_of(".0") + 1);
  return fmt::format("{}{}{}{}", count < 0 ? "-" : "", size / unit, fraction, name);
}

std::string show_time(TimeKind kind, std::int64_t word) {
  if (word >= first_symbolic_word) return "?";
  const bool instant = kind == TimeKind::instant;
  if (is_far(word)) return word < 0 ? "-" : instant ? "never" : "for ever";
  if (const auto clock = clock_of(word); clock && instant) word -= origin_of(*clock);
  return show(std::chrono::nanoseconds{word});
}

}  // namespace ringcheck::detail

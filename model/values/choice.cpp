#include <fmt/format.h>
#include <ringcheck/handler.hpp>

namespace ringcheck {
namespace {

/// How many outcomes the first `count` of the choices have together.
std::uint64_t outcomes_of_first(std::span<const detail::Choice> made, std::size_t count) {
  std::uint64_t product = 1;
  for (const detail::Choice& choice : made.first(count)) product *= choice.count;
  return product;
}

}  // namespace

unsigned choose(unsigned count) {
  detail::HandlerScope* const scope = detail::active_handler;
  if (scope == nullptr)
    throw std::logic_error("choose() works only in a handler or an action that the checker runs");
  if (count == 0) throw std::invalid_argument("choose(0) has nothing to choose from");
  if (count == 1) return 0;
  const std::uint64_t before = outcomes_of_first(scope->made, scope->made.size());
  if (before * count > detail::max_outcomes) {
    scope->over_limit = true;
    throw std::length_error(fmt::format(
        "its choices have over {} outcomes together; choose among fewer", detail::max_outcomes));
  }
  const auto value =
      static_cast<unsigned>(static_cast<std::uint64_t>(scope->choices) / before % count);
  scope->made.push_back({value, count});
  return value;
}

namespace detail {

Choices number_of(std::span<const Choice> made) {
  std::uint64_t number = 0;
  for (std::size_t at = 0; at < made.size(); ++at)
    number += made[at].value * outcomes_of_first(made, at);
  return static_cast<Choices>(number);
}

std::optional<Choices> next_after(std::vector<Choice> made) {
  while (!made.empty() && ++made.back().value == made.back().count) made.pop_back();
  return made.empty() ? std::nullopt : std::optional{number_of(made)};
}

}  // namespace detail
}  // namespace ringcheck

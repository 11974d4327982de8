#pragma once

#include <fmt/format.h>
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "impl/lock/formats/settings.hpp"
#include "model/support/command_line.hpp"

// The kinds of flag that the lock's commands have. A value that is not allowed throws `InputError`.

namespace ringcheck::run {

CLI::Option* add_number(CLI::App& app, const std::string& flag, std::uint64_t& target,
                        std::uint64_t least, std::uint64_t most, const std::string& help);
CLI::Option* add_path(CLI::App& app, const std::string& flag, std::filesystem::path& target,
                      const std::string& help);

/// Adds --state-dir. It defaults to $RINGCHECK_STATE_DIR, and then to the package's folder.
CLI::Option* add_state_dir(CLI::App& app, std::filesystem::path& target, const std::string& help);

/// The first of `choices` is the default.
template <class T>
void add_choice(CLI::App& app, const std::string& flag, T& target,
                const std::vector<std::pair<std::string, T>>& choices, const std::string& help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  target = choices.at(0).second;
  add_option(app, flag, listed(names, "|"), fmt::format("{} ({})", help, names.front()),
             [=, &target](const Argument& it) {
               const auto chosen =
                   std::ranges::find(names, choose(it.text, names, flag, "allowed"));
               target = choices[static_cast<std::size_t>(chosen - names.begin())].second;
             });
}

template <class Time>
void add_time(CLI::App& app, const std::string& flag, Time& target, runtime::Duration shortest,
              const std::string& help) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const std::string allowed =
      fmt::format("a time from {}ms to 1h with its unit, such as 20ms, 1.5s or 5min",
                  Milliseconds{shortest}.count());
  add_option(app, flag, "TIME", fmt::format("{} ({}ms)", help, Milliseconds{target}.count()),
             [=, &target](const Argument& it) {
               target = std::chrono::round<Time>(
                   it.time(shortest, runtime::longest_lease, Argument::Unit::required, allowed));
             });
}

/// Returns what `command` does. If the flags are wrong or it throws, prints why and returns
/// `failure`.
[[nodiscard]] int parse_and_run(CLI::App& app, int argc, const char* const* argv,
                                const std::function<int()>& command, int failure = 2);

}  // namespace ringcheck::run

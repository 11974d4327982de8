#pragma once

#include <fmt/format.h>
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "impl/lock/formats/settings.hpp"
#include "model/support/text.hpp"

// The kinds of flag that the lock's commands have. A value that is not allowed throws `InputError`.

namespace ringcheck::run {

CLI::Option* add_option(CLI::App& app, const std::string& flag, const std::string& value,
                        const std::string& help,
                        const std::function<void(const std::string&)>& take);
CLI::Option* add_number(CLI::App& app, const std::string& flag, std::uint64_t& target,
                        std::uint64_t least, std::uint64_t most, const std::string& help);
CLI::Option* add_path(CLI::App& app, const std::string& flag, std::filesystem::path& target,
                      const std::string& help);

/// From `shortest` to an hour, with its unit.
[[nodiscard]] runtime::Duration time_in(const std::string& typed, const std::string& flag,
                                        runtime::Duration shortest);
/// Seconds, or a time with its unit, up to a year.
[[nodiscard]] runtime::Duration seconds_in(const std::string& typed, const std::string& flag);
/// A limit for a log, in bytes, or 0 for "unlimited".
[[nodiscard]] std::uint64_t log_size_in(const std::string& typed, const std::string& flag);

/// The first of `choices` is the default.
template <class T>
void add_choice(CLI::App& app, const std::string& flag, T& target,
                const std::vector<std::pair<std::string, T>>& choices, const std::string& help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  target = choices.at(0).second;
  add_option(app, flag, listed(names, "|"), fmt::format("{} ({})", help, names.front()),
             [=, &target](const std::string& text) {
               const auto chosen = std::ranges::find(names, choose(text, names, flag, "allowed"));
               target = choices[static_cast<std::size_t>(chosen - names.begin())].second;
             });
}

template <class Time>
void add_time(CLI::App& app, const std::string& flag, Time& target, runtime::Duration shortest,
              const std::string& help) {
  const std::chrono::duration<double, std::milli> initial{target};
  add_option(app, flag, "TIME", fmt::format("{} ({}ms)", help, initial.count()),
             [=, &target](const std::string& typed) {
               target = std::chrono::round<Time>(time_in(typed, flag, shortest));
             });
}

/// Returns what `command` does. If the flags are wrong or it throws, prints why and returns
/// `failure`.
[[nodiscard]] int parse_and_run(CLI::App& app, int argc, const char* const* argv,
                                const std::function<int()>& command, int failure = 2);

}  // namespace ringcheck::run

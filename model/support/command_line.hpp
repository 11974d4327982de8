#pragma once

#include <fmt/format.h>
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdlib>
#include <sstream>
#include <string>

#include "model/support/argument.hpp"

// What all commands add to CLI11. It is inline, since only the libraries that have commands are
// built with CLI11.

namespace ringcheck {

inline CLI::Option* add_option(CLI::App& app, const std::string& flag, const std::string& value,
                               const std::string& help,
                               const std::function<void(const Argument&)>& take) {
  const auto each = [flag, take](const CLI::results_t& texts) {
    for (const std::string& text : texts) take({flag, text});
    return true;
  };
  return app.add_option(flag, each, help)->type_name(value);
}

[[nodiscard]] inline std::string usage_error(const CLI::App& app, const CLI::ParseError& error) {
  return fmt::format("{}; '{} --help' lists what is allowed", clipped(error.what(), 200),
                     app.get_name());
}

/// A command's flags as data, from which the build makes the man page and the completion. They are
/// printed for --help if the environment has RINGCHECK_HELP_RECORDS. Each record is a line that
/// starts with a word:
///
///   usage LINE | text LINE | group TITLE | flag NAMES [VALUE]
///
/// A flag's help follows it as: help LINE
[[nodiscard]] inline std::string help_records(const CLI::App& app) {
  std::string records;
  const auto add_text = [&records](const std::string& text) {
    std::istringstream lines{text};
    for (std::string line; std::getline(lines, line);) records += fmt::format("text {}\n", line);
  };
  const std::string usage =
      dynamic_cast<const CLI::Formatter&>(*app.get_formatter()).make_usage(&app, app.get_name());
  records += fmt::format("usage {}\n", trimmed(usage.substr(usage.find(app.get_name()))));
  add_text(app.get_description());
  for (const std::string& group : app.get_groups()) {
    if (group.empty()) continue;  // That hides a flag.
    // CLI11's own group for flags says nothing, and its name differs between versions.
    if (group != app.get_help_ptr()->get_group() && group != "Options") {
      records += fmt::format("group {}\n", group);
    }
    for (const CLI::Option* option : app.get_options()) {
      if (option->get_group() != group || option == app.get_help_ptr()) continue;
      records += fmt::format("flag {} {}\nhelp {}{}\n",
                             option->get_name(!option->nonpositional(), option->nonpositional()),
                             option->get_items_expected_max() == 0 ? "" : option->get_type_name(),
                             option->get_required() ? "Required. " : "", option->get_description());
    }
  }
  add_text(app.get_footer());
  return records;
}

/// What --help prints.
[[nodiscard]] inline std::string help_of(const CLI::App& app) {
  return std::getenv("RINGCHECK_HELP_RECORDS") != nullptr ? help_records(app) : app.help();
}

}  // namespace ringcheck

#include "impl/commands/flags.hpp"

#include <fmt/format.h>
#include <charconv>
#include <map>

#include "model/log/writer.hpp"
#include "model/support/errors.hpp"
#include "model/support/help_records.hpp"

namespace ringcheck::run {
namespace {

using Units = std::map<std::string, double>;

const Units time_units{{"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 6e10}, {"h", 3.6e12}};

[[noreturn]] void refuse(const std::string& flag, std::string_view typed,
                         std::string_view allowed) {
  throw InputError(
      fmt::format("{}: '{}' is not allowed; use {}", flag, clipped(trimmed(typed), 60), allowed));
}

/// A number and one of `units`, which 0 may go without.
std::optional<std::int64_t> quantity_in(std::string_view typed, const Units& units,
                                        std::int64_t least, std::int64_t most) {
  const std::string_view text = trimmed(typed);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const auto unit = text == "0" ? units.begin() : units.find(lowered(trimmed({end, text.end()})));
  if (error != std::errc{} || unit == units.end()) return std::nullopt;
  number *= unit->second;
  const bool within = number >= static_cast<double>(least) && number <= static_cast<double>(most);
  return within ? std::optional{static_cast<std::int64_t>(number)} : std::nullopt;
}

}  // namespace

CLI::Option* add_option(CLI::App& app, const std::string& flag, const std::string& value,
                        const std::string& help,
                        const std::function<void(const std::string&)>& take) {
  const auto take_first = [take](const CLI::results_t& texts) {
    take(texts.front());
    return true;
  };
  return app.add_option(flag, take_first, help)->type_name(value);
}

CLI::Option* add_number(CLI::App& app, const std::string& flag, std::uint64_t& target,
                        std::uint64_t least, std::uint64_t most, const std::string& help) {
  return add_option(app, flag, "N", help, [=, &target](const std::string& text) {
    const auto number = whole_number(trimmed(text), least, most);
    if (!number) refuse(flag, text, fmt::format("a whole number from {} to {}", least, most));
    target = *number;
  });
}

CLI::Option* add_path(CLI::App& app, const std::string& flag, std::filesystem::path& target,
                      const std::string& help) {
  return add_option(app, flag, "PATH", help, [=, &target](const std::string& text) {
    // CLI11 takes whatever follows a flag for its value.
    if (text.empty() || text.starts_with("--")) throw InputError(flag + ": name a path after it");
    target = text;
  });
}

runtime::Duration time_in(const std::string& typed, const std::string& flag,
                          runtime::Duration shortest) {
  const auto time =
      quantity_in(typed, time_units, shortest.count(), runtime::longest_lease.count());
  if (time) return runtime::Duration{*time};
  refuse(flag, typed,
         fmt::format("a time from {}ms to 60m with its unit, such as 20ms or 1.5s",
                     std::chrono::duration<double, std::milli>{shortest}.count()));
}

runtime::Duration seconds_in(const std::string& typed, const std::string& flag) {
  Units units = time_units;
  units[""] = units["s"];
  const auto time = quantity_in(typed, units, 0, runtime::Duration{std::chrono::years{1}}.count());
  if (time) return runtime::Duration{*time};
  refuse(flag, typed, "seconds or a time of up to a year, such as 1.5, 500ms or 2h");
}

std::uint64_t log_size_in(const std::string& typed, const std::string& flag) {
  if (lowered(trimmed(typed)) == "unlimited") return 0;
  Units units{{"", 1}};
  for (const std::string suffix : {"", "b", "ib"}) {
    units.insert({{"k" + suffix, 0x1p10}, {"m" + suffix, 0x1p20}, {"g" + suffix, 0x1p30}});
  }
  const auto bytes = quantity_in(typed, units, log::least_limit, std::int64_t{1} << 40);
  if (bytes) return static_cast<std::uint64_t>(*bytes);
  refuse(flag, typed, "a size from 1M to 1024G, such as 200M or 1.5G, or 'unlimited'");
}

int parse_and_run(CLI::App& app, int argc, const char* const* argv,
                  const std::function<int()>& command, int failure) {
  try {
    app.parse(argc, argv);
    return command();
  } catch (const CLI::CallForHelp&) {
    std::fputs(help_of(app).c_str(), stdout);
    return 0;
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "{0}: {1}; '{0} --help' lists what is allowed\n", app.get_name(),
               printable(error.what()));
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "{}: {}\n", app.get_name(), printable(error.what()));
  }
  return failure;
}

}  // namespace ringcheck::run

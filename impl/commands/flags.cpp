#include "impl/commands/flags.hpp"

#include <fmt/format.h>
#include <cstdlib>

namespace ringcheck::run {

CLI::Option* add_number(CLI::App& app, const std::string& flag, std::uint64_t& target,
                        std::uint64_t least, std::uint64_t most, const std::string& help) {
  return add_option(app, flag, "N", help,
                    [=, &target](const Argument& it) { target = it.number(least, most); });
}

CLI::Option* add_path(CLI::App& app, const std::string& flag, std::filesystem::path& target,
                      const std::string& help) {
  return add_option(app, flag, "PATH", help, [&target](const Argument& it) { target = it.path(); });
}

CLI::Option* add_state_dir(CLI::App& app, std::filesystem::path& target, const std::string& help) {
  constexpr const char* of_package = "/var/lib/ringcheck";
  const char* const chosen = std::getenv("RINGCHECK_STATE_DIR");
  target = chosen != nullptr && *chosen != '\0' ? chosen : of_package;
  return add_path(app, "--state-dir", target,
                  fmt::format("{} ($RINGCHECK_STATE_DIR, or else {})", help, of_package));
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
    fmt::print(stderr, "{}: {}\n", app.get_name(), usage_error(app, error));
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "{}: {}\n", app.get_name(), printable(error.what()));
  }
  return failure;
}

}  // namespace ringcheck::run

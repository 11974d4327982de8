#include "checker/cli/program.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <set>

#include "checker/cli/commands.hpp"
#include "checker/cli/safe_stream.hpp"
#include "checker/cli/shell_words.hpp"
#include "checker/platform/watchdog.hpp"
#include "checker/report/audit_report.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"

namespace ringcheck {
namespace {

std::vector<AnyModel> all_models(const Program& program, OptionValues values = {}) {
  values.merge(program.initial_values());
  std::vector<AnyModel> models;
  models.reserve(program.protocols.size());
  for (const Program::Protocol& protocol : program.protocols) {
    models.push_back(protocol.make(values));
  }
  return models;
}

std::string list_text(const Program& program) {
  const auto row = [](std::string_view name, std::string_view text) {
    return "  " + std::string{trimmed(printable(fmt::format("{:<25} {}", name, text)))} + '\n';
  };
  std::string text = "Protocols\n";
  for (const Program::Protocol& protocol : program.protocols) {
    text += row(protocol.name, protocol.summary + (protocol.by_default ? "" : " (only if named)"));
  }
  text += "\nProperties\n";
  std::set<std::string> rows;
  for (const AnyModel& model : all_models(program)) {
    for (const Property& property : properties_of(model.descriptor())) {
      const std::string line = row(property.name, property.meaning);
      if (property.kind != Property::Kind::contract && rows.insert(line).second) text += line;
    }
  }
  return text;
}

/// Names only flags that the command has.
std::string_view advice_on_memory(Flags::Command command) {
  if (command == Flags::Command::check) return "give a lower --max-memory";
  if (command == Flags::Command::simulate) return "give fewer --nodes or --steps";
  return command == Flags::Command::audit ? "audit a shorter run, or give the process more memory"
                                          : "give the process more memory";
}

int dispatch(const Program& program, const Flags& flags, const Console& console) {
  if (flags.help || flags.command == Flags::Command::list) {
    console.out << (flags.help ? *flags.help : list_text(program));
    return 0;
  }
  if (flags.command == Flags::Command::check || flags.command == Flags::Command::simulate) {
    return static_cast<int>(check_command(program, flags, console));
  }
  const Watchdog watchdog{program.name, {}};
  if (flags.command == Flags::Command::audit) {
    const audit::Audit done =
        audit::audit_logs(flags.input.value(), all_models(program, flags.options));
    console.out << (flags.format == Flags::Format::json ? audit_json(done) : audit_text(done));
    return static_cast<int>(done.check.status());
  }
  return static_cast<int>(replay_command(program, flags, console));
}

/// Runs `work` on a console that is safe for a terminal, and turns what it throws into a message
/// and an exit status. `work` may say which command it runs, for the advice in that message.
int guarded(std::string_view name, const Console& console,
            const std::function<int(const Console&, Flags::Command&)>& work) {
  SafeStream out{console.out};
  SafeStream errors{console.errors};
  Flags::Command command = Flags::Command::list;
  const auto fail = [&](Status status, std::string_view cause) {
    errors << printable(name) << ": " << cause << '\n';
    return static_cast<int>(status);
  };
  try {
    const int status = work({out, errors, console.progress}, command);
    if (status == static_cast<int>(Status::bad_input) || out.flush()) return status;
    return fail(Status::bad_input, "cannot write to standard output; is the disk full?");
  } catch (const InputError& error) {
    return fail(Status::bad_input, error.what());
  } catch (const std::bad_alloc&) {
    return fail(Status::inconclusive,
                fmt::format("out of memory, with no verdict; {}", advice_on_memory(command)));
  } catch (const std::exception& error) {
    return fail(Status::inconclusive,
                "an exception ended the work, with no verdict: " + printable(error.what()));
  } catch (...) {
    return fail(Status::inconclusive,
                "an exception of an unknown type ended the work, with no verdict");
  }
}

/// Turns "help" into "--help", and "help COMMAND" into "COMMAND --help".
std::vector<const char*> with_help_as_flag(std::span<const char* const> arguments) {
  const auto is_help = [&](std::size_t index) { return lowered(arguments[index]) == "help"; };
  if (arguments.size() < 2 || !is_help(1)) return {arguments.begin(), arguments.end()};
  if (arguments.size() == 2 || is_help(2)) return {arguments[0], "--help"};
  return {arguments[0], arguments[2], "--help"};
}

Console standard_console() {
  return {std::cout, std::cerr, ::isatty(STDERR_FILENO) == 1 ? &std::cerr : nullptr};
}

/// Runs a user's program, which `describe` fills in. That may run the user's code, and throw.
int run_own_program(int argc, const char* const* argv,
                    const std::function<void(Program&)>& describe) {
  Program program{argc > 0 ? std::filesystem::path{argv[0]}.filename().string() : "checker"};
  return guarded(program.name, standard_console(), [&](const Console&, Flags::Command&) {
    describe(program);
    return run_program(program, argc, argv);
  });
}

}  // namespace

OptionValues Program::initial_values() const {
  OptionValues values;
  for (const Flag& flag : flags) values[flag.option.name] = flag.option.initial;
  return values;
}

int run_program(const Program& program, std::span<const char* const> typed,
                const Console& console) {
  return guarded(program.name, console, [&](const Console& safe, Flags::Command& chosen) {
    const std::vector<const char*> words = with_help_as_flag(typed);
    const std::span arguments{words};
    for (const Program::Command& command : program.commands) {
      if (arguments.size() < 2 || command.name != arguments[1]) continue;
      return command.run(static_cast<int>(arguments.size() - 1), &arguments[1]);
    }
    Flags flags = parse_flags(program, arguments);
    flags.command_line = shell_command(program.name, arguments.subspan(arguments.empty() ? 0 : 1));
    chosen = flags.command;
    return dispatch(program, flags, safe);
  });
}

int run_program(const Program& program, int argc, const char* const* argv) {
  // nlohmann::json allocates in its destructor, where running out of memory calls std::terminate.
  static const std::terminate_handler earlier = std::set_terminate([] {
    try {
      if (const std::exception_ptr active = std::current_exception())
        std::rethrow_exception(active);
    } catch (const std::bad_alloc&) {
      std::cerr << "out of memory, with no verdict; give the process more memory\n";
      std::_Exit(static_cast<int>(Status::inconclusive));
    } catch (...) {
      earlier();
    }
    earlier();
  });
  return run_program(program, {argv, static_cast<std::size_t>(argc)}, standard_console());
}

int checker_main(int argc, const char* const* argv, const AnyModel& model) {
  return checker_main(argc, argv, std::vector<AnyModel>{model});
}

int checker_main(int argc, const char* const* argv, const std::vector<AnyModel>& models) {
  return run_own_program(argc, argv, [&](Program& program) {
    for (const AnyModel& model : models) {
      // Only the first of two that share a name could ever be chosen.
      if (std::ranges::count(program.protocols, model.name(), &Program::Protocol::name) > 0) {
        throw InputError(
            fmt::format("two protocols are named '{}'; rename one", printable(model.name())));
      }
      program.protocols.push_back(
          {model.name(), "", [&model](const OptionValues&) { return model; }});
    }
  });
}

int checker_main(int argc, const char* const* argv, const std::vector<Option>& options,
                 const std::function<AnyModel(const OptionValues&)>& make) {
  return run_own_program(argc, argv, [&](Program& program) {
    for (const Option& option : options) program.flags.push_back({option});
    program.protocols.push_back({make(program.initial_values()).name(), "", make});
  });
}

}  // namespace ringcheck

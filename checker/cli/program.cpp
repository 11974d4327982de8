#include "checker/cli/program.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <iostream>

#include "checker/audit/audit.hpp"
#include "checker/cli/commands.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"
#include "properties/catalog.hpp"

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
  for (const PropertyInfo& info : built_in_properties) text += row(info.name, info.meaning);
  for (const AnyModel& model : all_models(program)) {
    for (const detail::Condition& condition : model.descriptor().conditions) {
      const bool always = condition.kind == detail::Condition::Kind::invariant;
      text += row(condition.name,
                  fmt::format("true in {} state of {}", always ? "every" : "some", model.name()));
    }
  }
  return text;
}

int dispatch(const Program& program, std::span<const char* const> arguments,
             const Console& console) {
  for (const Program::Command& command : program.commands) {
    if (arguments.size() < 2 || command.name != arguments[1]) continue;
    return command.run(static_cast<int>(arguments.size() - 1), &arguments[1]);
  }
  const Flags flags = parse_flags(program, arguments);
  if (flags.help || flags.command == Flags::Command::list) {
    console.out << (flags.help ? *flags.help : list_text(program));
    return 0;
  }
  if (flags.command == Flags::Command::audit) {
    const audit::Audit done =
        audit::audit_logs(flags.input.value(), all_models(program, flags.options));
    console.out << (flags.format == Flags::Format::json ? audit_json(done) : audit_text(done));
    return static_cast<int>(done.check.status());
  }
  return static_cast<int>(flags.command == Flags::Command::replay
                              ? replay_command(program, flags, console)
                              : check_command(program, flags, console));
}

Program program_named_by(int argc, const char* const* argv) {
  return {argc > 0 ? std::filesystem::path{argv[0]}.filename().string() : "checker"};
}

}  // namespace

OptionValues Program::initial_values() const {
  OptionValues values;
  for (const Flag& flag : flags) values[flag.option.name] = flag.option.initial;
  return values;
}

int run_program(const Program& program, std::span<const char* const> arguments,
                const Console& console) {
  const auto fail = [&](Status status, std::string_view cause) {
    console.errors << program.name << ": " << cause << '\n';
    return static_cast<int>(status);
  };
  try {
    const int status = dispatch(program, arguments, console);
    if (console.out.flush()) return status;
    return fail(Status::bad_input, "cannot write to standard output; is the disk full?");
  } catch (const InputError& error) {
    return fail(Status::bad_input, error.what());
  } catch (const UnsoundProtocol& error) {
    return fail(Status::bad_input, error.what());
  } catch (const std::bad_alloc&) {
    return fail(Status::inconclusive, "out of memory, with no verdict; give a lower --max-memory");
  } catch (const std::exception& error) {
    return fail(Status::inconclusive,
                fmt::format("an exception ended the work, with no verdict: {}", error.what()));
  }
}

int run_program(const Program& program, int argc, const char* const* argv) {
  return run_program(program, {argv, static_cast<std::size_t>(argc)},
                     {std::cout, std::cerr, ::isatty(STDERR_FILENO) == 1});
}

int checker_main(int argc, const char* const* argv, const AnyModel& model) {
  return checker_main(argc, argv, std::vector<AnyModel>{model});
}

int checker_main(int argc, const char* const* argv, const std::vector<AnyModel>& models) {
  Program program = program_named_by(argc, argv);
  for (const AnyModel& model : models) {
    // Only the first of two that share a name could ever be chosen.
    if (std::ranges::count(program.protocols, model.name(), &Program::Protocol::name) > 0) {
      std::cerr << fmt::format("{}: two protocols are named '{}'; rename one\n", program.name,
                               printable(model.name()));
      return static_cast<int>(Status::bad_input);
    }
    program.protocols.push_back(
        {model.name(), "", [&model](const OptionValues&) { return model; }});
  }
  return run_program(program, argc, argv);
}

int checker_main(int argc, const char* const* argv, const std::vector<Option>& options,
                 const std::function<AnyModel(const OptionValues&)>& make) {
  Program program = program_named_by(argc, argv);
  for (const Option& option : options) program.flags.push_back({option});
  program.protocols.push_back({make(program.initial_values()).name(), "", make});
  return run_program(program, argc, argv);
}

}  // namespace ringcheck

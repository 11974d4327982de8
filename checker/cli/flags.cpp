#include "checker/cli/flags.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <charconv>
#include <limits>

#include "checker/simulation/simulator.hpp"
#include "model/semantics/budgets.hpp"
#include "model/support/command_line.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

using Command = Flags::Command;

constexpr std::uint64_t max_depth = 1'000'000'000;
constexpr std::uint64_t max_threads = 256;
constexpr std::uint64_t max_steps = 1'000'000'000'000;

struct CommandInfo {
  Command command;
  std::string_view name;
  std::string_view summary;
};

constexpr std::array<CommandInfo, 5> built_in_commands{{
    {Command::check, "check", "Check every order of events (the default)"},
    {Command::simulate, "simulate", "Check seeded random runs, for sizes past exhaustive search"},
    {Command::replay, "replay", "Run a trace file and draw it"},
    {Command::list, "list", "List the protocols and properties"},
    {Command::audit, "audit", "Check the logs of a real run"},
}};

/// What the program's own help says before the flags of `check`.
std::string overview_of(const Program& program) {
  std::string text = program.about + "\n\nCommands, which come first and have their own --help:\n";
  const auto add = [&](const auto& it) {
    text += fmt::format("  {:<9} {}\n", it.name, it.summary);
  };
  std::ranges::for_each(built_in_commands, add);
  std::ranges::for_each(program.commands, add);
  return text + (program.next_step.empty() ? "" : '\n' + program.next_step + '\n');
}

class FlagReader {
 public:
  FlagReader(const Program& program, const CommandInfo& info, bool is_named)
      : program_(program),
        app_(is_named ? std::string{info.summary} : overview_of(program),
             info.command == Command::check ? program.name
                                            : fmt::format("{} {}", program.name, info.name)) {
    flags_.command = info.command;
    if (info.command == Command::check) {
      app_.set_version_flag("--version", "ringcheck " RINGCHECK_VERSION);
      app_.footer("Exit status: 0 passed, 1 a violation, 2 bad usage or input, 3 inconclusive.");
    }
    if (info.command == Command::check || info.command == Command::simulate) {
      add_subject();
      add_search();
      add_faults();
      add_outputs();
    } else if (info.command == Command::replay) {
      add_replay();
    } else if (info.command == Command::audit) {
      add_path("DIR", "", "The folder with one log for each node", flags_.input)->required();
      add_json();
      add_own_flags();
    }
  }

  Flags read(std::span<const char* const> arguments) {
    try {
      app_.parse(static_cast<int>(arguments.size()), arguments.data());
    } catch (const CLI::CallForHelp&) {
      flags_.help = help_of(app_);
    } catch (const CLI::CallForVersion&) {
      flags_.help = app_.version() + '\n';
    } catch (const CLI::ParseError& error) {
      throw InputError(usage_error(app_, error));
    }
    if (flags_.emit_smt && !flags_.solver) {
      throw InputError("--emit-smt writes the solver's queries, so it cannot go with --no-smt");
    }
    if (flags_.emit_smt && flags_.engine != EngineChoice::as_needed) {
      throw InputError("--emit-smt writes the solver's queries, so it cannot go with --engine");
    }
    return flags_;
  }

 private:
  CLI::Option* add(const std::string& flag, const std::string& value, const std::string& help,
                   const std::function<void(const Argument&)>& take) {
    return add_option(app_, flag, value, help, take)->group(group_);
  }
  CLI::Option* add_path(const std::string& flag, const std::string& value, const std::string& help,
                        Flags::Path& path) {
    return add(flag, value, help, [&path](const Argument& it) { path = it.path(); });
  }
  CLI::Option* add_switch(const std::string& flag, const std::string& help,
                          const std::function<void()>& take) {
    return app_.add_flag_callback(flag, take, help)->group(group_);
  }
  CLI::Option* add_json() {
    return add_switch("--json", "Print JSON and nothing else",
                      [this] { flags_.format = Flags::Format::json; });
  }

  CLI::Option* add_protocol(const std::string& help) {
    return add("--protocol", "NAME", help, [this](const Argument& it) {
      std::vector<std::string> names;
      names.reserve(program_.protocols.size());
      for (const Program::Protocol& protocol : program_.protocols) names.push_back(protocol.name);
      const std::string name = choose(it.text, names, it.flag, "a protocol");
      if (std::ranges::count(flags_.protocols, name) == 0) flags_.protocols.push_back(name);
    });
  }

  /// A flag that is newer than a user's program must not take the name of one of its options.
  [[nodiscard]] bool is_own_flag(std::string_view name) const {
    return std::ranges::any_of(program_.flags,
                               [&](const Program::Flag& it) { return it.option.name == name; });
  }

  void add_own_flags() {
    for (const Program::Flag& flag : program_.flags) {
      const Option& option = flag.option;
      add("--" + option.name, flag.choices.empty() ? "N" : listed(flag.choices, "|"),
          fmt::format("{} ({})", option.help, text_for(flag, option.initial)),
          [this, &flag](const Argument& it) {
            flags_.options[flag.option.name] = value_for(flag, it.text, it.flag);
          });
    }
  }

  void add_subject() {
    group_ = "What to check (defaults in brackets, unless the model has its own)";
    add_protocol("A protocol that 'list' shows; may be repeated")->take_all();
    add("--nodes", "N", "Nodes at the start (4)",
        [this](const Argument& it) { flags_.nodes = it.number(1, max_nodes); });
    add("--requests", "K|unlimited", "Requests by each node of a lock (unlimited)",
        [this](const Argument& it) {
          flags_.requests_given = true;
          flags_.requests = it.number_or_unlimited(max_requests);
        });
    add("--property", "NAME", "Check only this; may be repeated", [this](const Argument& it) {
      flags_.properties.emplace_back(it.text);
    })->take_all();
    add_path("--from", "FILE", "Start from this trace's last state", flags_.input);
    add_own_flags();
  }

  void add_search() {
    group_ = "How far";
    if (flags_.command == Command::simulate) {
      add("--steps", "S", "Steps over all runs of a protocol (a few seconds' work)",
          [this](const Argument& it) { flags_.steps = it.number(1, max_steps); });
      add("--seed", "X", fmt::format("The same seed gives the same runs ({})", Simulator{}.seed),
          [this](const Argument& it) {
            flags_.seed = it.number(0, std::numeric_limits<std::uint64_t>::max());
          });
      if (!is_own_flag("keep-going"))
        add_switch("--keep-going", "Go on after a violation, to look for others",
                   [this] { flags_.keeps_going = true; });
    } else {
      add("--depth", "D|unlimited",
          "Search every state within D steps, and accept that as a pass (a fixed amount of work)",
          [this](const Argument& it) {
            flags_.depth_given = true;
            flags_.depth = it.number_or_unlimited(max_depth);
          });
      if (!is_own_flag("engine"))
        add("--engine", "explicit|reduced|symbolic",
            "Run this engine alone, with no budget (all, as needed)",
            [this](const Argument& it) { flags_.engine = engine_named(it.text, it.flag); });
      add_switch("--no-smt", "Leave out the solver's checks and proofs",
                 [this] { flags_.solver = false; });
      add("--max-memory", "SIZE", "Stop at this size, such as 4G (60% of memory)",
          [this](const Argument& it) {
            flags_.max_memory =
                it.bytes(1ULL << 20U, 1ULL << 50U, "a size from 1M to 1024T, such as 200M or 1.5G");
          });
    }
    add("--threads", "T", "Threads (one for each core)", [this](const Argument& it) {
      flags_.threads = static_cast<unsigned>(it.number(1, max_threads));
    });
    add("--timeout", "TIME", "Stop after this long, such as 60s", [this](const Argument& it) {
      flags_.timeout = it.time(std::chrono::milliseconds{1}, std::chrono::hours{10'000},
                               Argument::Unit::seconds_if_none,
                               "a time from 1ms to 10000h, such as 500ms, 60s, 5min or 1d");
    });
  }

  void add_faults() {
    group_ = flags_.command == Command::simulate
                 ? "Faults (with none given: 2 crashes and 1 restart, if the protocol recovers)"
                 : "Faults (none)";
    for (const Budget& budget : budgets) {
      add(fmt::format("--{}", budget.name), "N", std::string{budget.help},
          [this, &budget](const Argument& it) {
            flags_.budgets[budget.name] = it.number(0, budget.most);
          });
    }
    const auto choose_links = [this](const std::string& kind) {
      if (flags_.links.value_or(kind) != kind)
        throw InputError("--reorder is short for --links unordered; give only one of the two");
      flags_.links = kind;
    };
    if (!is_own_flag("links"))
      add("--links", listed(link_kinds(), "|"),
          "A persistent link repeats messages, and a lossy one loses them, without limit (fifo)",
          [choose_links](const Argument& it) {
            choose_links(choose(it.text, link_kinds(), it.flag, "a kind of link"));
          });
    if (!is_own_flag("capacity"))
      add("--capacity", "N",
          fmt::format("Messages that a lossy link holds ({})", Defaults{}.capacity),
          [this](const Argument& it) {
            flags_.capacity = static_cast<unsigned>(it.number(1, max_capacity));
          });
    add_switch("--reorder", "Short for --links unordered",
               [choose_links] { choose_links("unordered"); });
    if (!is_own_flag("drift"))
      add("--drift", "RATE", "How fast or slow a timed model's clocks may run, such as 2%",
          [this](const Argument& it) { flags_.drift = read_drift(it.text, it.flag); });
    if (!is_own_flag("delay"))
      add("--delay", "TIME|unlimited", "How late a timed model's messages and deadlines may be",
          [this](const Argument& it) {
            flags_.delay_given = true;
            if (!it.is_unlimited()) flags_.delay = read_length(it.text, it.flag);
          });
  }

  void add_outputs() {
    group_ = "Output";
    add_json();
    add_path("--trace", "FILE", "Save the counterexamples, for 'replay'", flags_.trace);
    add_path("--html", "FILE", "Write a page to step through", flags_.html);
    add_path("--junit", "FILE", "Write the verdicts as JUnit XML", flags_.junit);
    if (flags_.command == Command::check) {
      if (!is_own_flag("witness"))
        add_path("--witness", "FILE", "Save a run that makes each 'reachable' true",
                 flags_.witness);
      add_path("--emit-smt", "DIR", "Write the solver's queries as SMT-LIB", flags_.emit_smt);
    }
  }

  void add_replay() {
    add_path("FILE", "", "A counterexample or a scenario", flags_.input)->required();
    add("--format", "text|mermaid|html", "What to print (text)", [this](const Argument& it) {
      const std::vector<std::string> names{"text", "mermaid", "html"};
      const auto chosen = std::ranges::find(names, choose(it.text, names, it.flag, "a format"));
      flags_.format = static_cast<Flags::Format>(chosen - names.begin());
    })->excludes(add_json());
    add_protocol("Try the steps on this protocol instead");
    add_own_flags();
  }

  const Program& program_;
  CLI::App app_;
  std::string group_ = "Options";
  Flags flags_;
};

}  // namespace

Flags parse_flags(const Program& program, std::span<const char* const> arguments) {
  const CommandInfo* info = built_in_commands.begin();
  const bool is_named = arguments.size() > 1 && !std::string_view{arguments[1]}.starts_with('-');
  if (is_named) {
    std::vector<std::string> names;
    names.reserve(built_in_commands.size() + program.commands.size());
    for (const CommandInfo& known : built_in_commands) names.emplace_back(known.name);
    for (const Program::Command& command : program.commands) names.push_back(command.name);
    const std::string name = choose(arguments[1], names, "the first argument", "a command");
    info = std::ranges::find(built_in_commands, name, &CommandInfo::name);
    if (info == built_in_commands.end())
      throw InputError(fmt::format("spell the command '{}'", name));
    arguments = arguments.subspan(1);
  }
  try {
    return FlagReader{program, *info, is_named}.read(arguments);
  } catch (const CLI::ConstructionError& error) {
    throw InputError(fmt::format("an Option given to checker_main cannot be a flag: {}; rename it",
                                 clipped(error.what(), 200)));
  }
}

int value_for(const Program::Flag& flag, std::string_view text, std::string_view place) {
  const std::vector<std::string>& choices = flag.choices;
  if (!choices.empty()) {
    const auto chosen = std::ranges::find(choices, choose(text, choices, place, "allowed"));
    return static_cast<int>(chosen - choices.begin());
  }
  const Option& option = flag.option;
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < option.least || value > option.most) {
    Argument{std::string{place}, text}.refuse(
        fmt::format("a whole number from {} to {}", option.least, option.most));
  }
  return value;
}

std::string text_for(const Program::Flag& flag, int value) {
  return flag.choices.empty() ? std::to_string(value)
                              : flag.choices.at(static_cast<std::size_t>(value));
}

EngineChoice engine_named(std::string_view typed, std::string_view where) {
  const std::string name = choose(typed, {"explicit", "reduced", "symbolic"}, where, "an engine");
  if (name == "explicit") return EngineChoice::explicit_state;
  return name == "reduced" ? EngineChoice::reduced : EngineChoice::symbolic;
}

}  // namespace ringcheck

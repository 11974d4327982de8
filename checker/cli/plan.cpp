#include "checker/cli/plan.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "checker/trace/replay.hpp"
#include "model/semantics/budgets.hpp"
#include "model/support/files.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"

namespace ringcheck {
namespace {

namespace fs = std::filesystem;

OptionValues values_of(const Program& program, const Flags& flags, const TraceFile* file) {
  OptionValues values = program.initial_values();
  std::vector<std::string> names;
  names.reserve(program.flags.size());
  for (const Program::Flag& flag : program.flags) names.push_back(flag.option.name);
  for (const Setting& setting : file != nullptr ? file->settings : std::vector<Setting>{}) {
    const std::string name =
        choose(setting.name, names, file->source, "an option of " + program.name);
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    values[name] = value_for(program.flags[index], setting.value,
                             fmt::format("{}: option {}", file->source, name));
  }
  for (const auto& [name, value] : flags.options) values[name] = value;
  return values;
}

std::vector<AnyModel> models_of(const Program& program, const Flags& flags, const TraceFile* file) {
  std::vector<std::string> all;
  std::vector<std::string> wanted = flags.protocols;
  for (const Program::Protocol& protocol : program.protocols) {
    all.push_back(protocol.name);
    if (flags.protocols.empty() && file == nullptr && protocol.by_default)
      wanted.push_back(protocol.name);
  }
  if (wanted.empty() && file != nullptr) {
    wanted.push_back(choose(file->protocol, all, file->source, "a protocol of " + program.name));
  }
  const OptionValues values = values_of(program, flags, file);
  std::vector<AnyModel> models;
  models.reserve(wanted.size());
  for (const std::string& name : wanted) {
    models.push_back(
        std::ranges::find(program.protocols, name, &Program::Protocol::name)->make(values));
    require_well_formed(models.back().descriptor());
  }
  return models;
}

/// A default gives way to any flag that it could not go with.
System default_system(const Flags& flags, const ProtocolDescriptor& protocol) {
  const Defaults& defaults = protocol.defaults;
  System system{.nodes = protocol.roles.empty() ? defaults.nodes : nodes_in(protocol.roles),
                .faults = {defaults.crashes, defaults.restarts},
                .capacity = defaults.capacity};
  if (system.nodes == 0 || system.nodes > max_nodes || defaults.crashes > max_faults ||
      defaults.capacity == 0 || defaults.capacity > max_capacity)
    throw InputError(
        "a number in the model's defaults() is out of range; keep each to what its flag allows");
  if (const auto given = flags.budgets.find("crashes"); given != flags.budgets.end())
    system.faults.restarts = std::min(defaults.restarts, static_cast<unsigned>(given->second));
  set_links(system,
            choose(defaults.links, link_kinds(), "the model's defaults()", "a kind of link"));
  return system;
}

System system_of(const Flags& flags, const TraceFile* file, const ProtocolDescriptor& protocol) {
  System system = file != nullptr ? file->system : default_system(flags, protocol);
  if (file != nullptr && flags.nodes && *flags.nodes != system.nodes) {
    throw InputError(fmt::format("--nodes: {} is a run of {}; leave the flag out", file->source,
                                 count_of(system.nodes, "node")));
  }
  system.nodes = flags.nodes.value_or(system.nodes);
  if (flags.requests_given) system.requests = flags.requests;
  for (const auto& [name, count] : flags.budgets) {
    std::ranges::find(budgets, name, &Budget::name)->set(system, count);
  }
  if (flags.links) set_links(system, *flags.links);
  if (flags.capacity && !system.lossy())
    throw InputError("--capacity is that of a lossy link; give --links lossy, or leave it out");
  system.capacity = flags.capacity.value_or(system.capacity);
  system = with_timing_of(protocol, system);
  if ((flags.drift || flags.delay_given) && !system.timing) system.timing.emplace();
  if (flags.drift) system.timing->drift = *flags.drift;
  if (flags.delay_given) system.timing->delay = flags.delay;
  if (const auto reason = why_misfit(system, protocol)) throw InputError(*reason);
  if (const auto reason = why_senseless(system)) throw InputError(*reason);
  return system;
}

void choose_faults_to_simulate(const Flags& flags, Plan& plan) {
  if (!flags.budgets.empty() || flags.links.value_or("fifo") != "fifo") return;
  bool chosen = false;
  for (Plan::Subject& subject : plan.subjects) {
    if (!subject.model.descriptor().recovers || subject.system.faulty()) continue;
    subject.system.faults = {.crashes = 2, .restarts = 1};
    chosen = true;
  }
  if (!chosen) return;
  plan.choices.emplace_back(
      "Chose --crashes 2 --restarts 1, as no fault was named. Give --crashes 0 for none.");
}

void follow(TraceFile file, Plan& plan) {
  file.violates.clear();
  for (auto& [model, system, prefix] : plan.subjects) {
    file.system = system;
    Replay run = replay(model.descriptor(), file);
    if (run.stuck || !run.unmet.empty()) throw InputError(run.problems());
    prefix = std::move(run.annotated.trace.steps);
    for (const Violation& violation : run.annotated.violations) {
      plan.choices.push_back(fmt::format("On {}, {} itself violates {} at step {}.", model.name(),
                                         file.source, violation.property, violation.steps));
    }
  }
  plan.choices.push_back(
      fmt::format("The verdicts cover only what follows the last state of {}.", file.source));
}

/// Finds out now, and not after a long search, that a report has nowhere to go.
void check_outputs(const Flags& flags) {
  std::vector<fs::path> taken;
  std::error_code ignored;
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path), ignored);
  };
  if (flags.input) taken.push_back(*flags.input);
  for (const auto& [flag, path] : {std::pair{"--trace", flags.trace},
                                   {"--witness", flags.witness},
                                   {"--html", flags.html},
                                   {"--junit", flags.junit}}) {
    if (!path) continue;
    const std::string name = printable(path->string());
    if (!can_write_output(*path)) {
      throw InputError(fmt::format(
          "{}: cannot write {}; name a file in a folder that exists and that you may write to",
          flag, name));
    }
    for (const fs::path& other : taken) {
      // Reports can share a stream, where each follows the last.
      if ((is_stream(other) && is_stream(*path)) || resolved(other) != resolved(*path)) continue;
      throw InputError(
          fmt::format("{}: another flag names {} too; give each its own file", flag, name));
    }
    taken.push_back(*path);
  }
  if (flags.emit_smt && fs::exists(*flags.emit_smt, ignored) &&
      !fs::is_directory(*flags.emit_smt, ignored)) {
    throw InputError(fmt::format("--emit-smt: {} is not a folder; name one",
                                 printable(flags.emit_smt->string())));
  }
}

}  // namespace

Plan plan_of(const Program& program, const Flags& flags) {
  std::optional<TraceFile> start;
  if (flags.input) start = read_trace(*flags.input);
  const TraceFile* const file = start ? &*start : nullptr;
  if (start && flags.emit_smt) {
    throw InputError(
        "--emit-smt cannot go with --from: the solver starts only from the first state");
  }

  Plan plan;
  bool limits_requests = false;
  for (AnyModel& model : models_of(program, flags, file)) {
    const std::string what = "a property of " + printable(model.name());
    plan.properties.clear();
    for (const std::string& typed : flags.properties) {
      const std::string name =
          choose(typed, property_names(model.descriptor()), "--property", what);
      if (std::ranges::count(plan.properties, name) == 0) plan.properties.push_back(name);
    }
    const System system = system_of(flags, file, model.descriptor());
    limits_requests = system.requests.has_value();
    plan.subjects.push_back({std::move(model), system});
    if (!plan.subjects.back().model.descriptor().has_lock)
      plan.subjects.back().system.requests.reset();
  }
  if (plan.subjects.empty())
    throw InputError("there is no protocol to check; pass one to checker_main");
  if (limits_requests && std::ranges::none_of(plan.subjects, [](const Plan::Subject& it) {
        return it.model.descriptor().has_lock;
      })) {
    throw InputError(
        "--requests: only a lock has requests; leave the flag out, and bound the model with "
        "within_bound()");
  }
  plan.options = options_of(program, flags, file);
  if (start) {
    follow(*start, plan);
  } else if (flags.command == Flags::Command::simulate) {
    choose_faults_to_simulate(flags, plan);
  }
  check_outputs(flags);
  return plan;
}

OwnOptions options_of(const Program& program, const Flags& flags, const TraceFile* file) {
  const OptionValues values = values_of(program, flags, file);
  OwnOptions options;
  for (const Program::Flag& flag : program.flags) {
    const std::string& name = flag.option.name;
    options.all.push_back({name, text_for(flag, values.at(name))});
    if (flags.options.contains(name) || values.at(name) != flag.option.initial)
      options.chosen.push_back(fmt::format("--{} {}", name, options.all.back().value));
  }
  return options;
}

AnyModel model_for(const TraceFile& file, const Program& program, const Flags& flags) {
  return models_of(program, flags, &file).front();
}

}  // namespace ringcheck

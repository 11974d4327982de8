#include "impl/commands/commands.hpp"

#include <fmt/format.h>
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <map>

#include "impl/commands/plans.hpp"
#include "impl/lock/formats/settings.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace run {
namespace {

CLI::Option* add_option(CLI::App& app, const std::string& flag, const std::string& value,
                        const std::string& help,
                        const std::function<void(const std::string&)>& take) {
  const auto take_first = [take](const CLI::results_t& texts) {
    take(texts.front());
    return true;
  };
  return app.add_option(flag, take_first, help)->type_name(value);
}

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
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const auto take = [=, &target](const std::string& typed) {
    const std::map<std::string, double> units{{"us", 1e-3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}};
    const std::string_view text = trimmed(typed);
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    const auto unit = units.find(text == "0" ? "s" : lowered(trimmed({end, text.end()})));
    const Milliseconds time{error == std::errc{} && unit != units.end() ? number * unit->second
                                                                        : -1};
    if (std::isnan(number) || time < shortest || time > runtime::longest_lease) {
      throw InputError(
          fmt::format("{}: '{}' is not allowed; use a time from {}ms to 60m with its unit, such as "
                      "20ms or 1.5s",
                      flag, clipped(text, 60), Milliseconds{shortest}.count()));
    }
    target = std::chrono::round<Time>(time);
  };
  add_option(app, flag, "TIME", fmt::format("{} ({}ms)", help, Milliseconds{target}.count()), take);
}

CLI::Option* add_number(CLI::App& app, const std::string& flag, std::uint64_t& target,
                        std::uint64_t least, std::uint64_t most, const std::string& help) {
  return add_option(app, flag, "N", help, [=, &target](const std::string& text) {
    const auto number = whole_number(trimmed(text), least, most);
    if (!number) {
      throw InputError(fmt::format("{}: '{}' is not allowed; use a whole number from {} to {}",
                                   flag, clipped(text, 60), least, most));
    }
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

void add_workload(CLI::App& app, Workload& workload, const std::vector<AnyModel>& protocols) {
  std::vector<std::pair<std::string, const AnyModel*>> choices;
  choices.reserve(protocols.size());
  for (const AnyModel& protocol : protocols) choices.emplace_back(protocol.name(), &protocol);
  add_choice(app, "--protocol", workload.protocol, choices, "The protocol behind the lock");
  add_path(app, "--file", workload.file,
           "The file that gets a line COUNT NODE FENCE for each entry")
      ->required();
  add_number(app, "--max-count", workload.max_count, 1, 1'000'000'000'000,
             "The count to stop at (100)");
  add_time(app, "--max-wait", workload.max_wait, {}, "The longest random wait between entries");
  add_time(app, "--lease", workload.lease, runtime::shortest_lease,
           "How long a silent member is waited for");
  add_path(app, "--log-dir", workload.log_dir,
           "A folder for the logs that 'ringcheck audit' reads");
}

int parse_and_run(CLI::App& app, int argc, const char* const* argv,
                  const std::function<RunStatus()>& command) {
  // A closed pipe must not end a member that holds the lock. Each writer deals with the error.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    app.parse(argc, argv);
    return static_cast<int>(command());
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "{0}: {1}; '{0} --help' lists what is allowed\n", app.get_name(),
               printable(error.what()));
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "{}: {}\n", app.get_name(), printable(error.what()));
  }
  return static_cast<int>(RunStatus::bad_input);
}

}  // namespace
}  // namespace run

int run_command(int argc, const char* const* argv, const std::vector<AnyModel>& protocols) {
  using run::RunScenario;
  using run::TransportKind;
  CLI::App app{"Runs a cluster on this machine. Its members take turns to count in one file.",
               "ringcheck run"};
  run::ClusterPlan plan;
  run::add_workload(app, plan.workload, protocols);
  run::add_choice(app, "--transport", plan.transport,
                  {{"memory", TransportKind::memory},
                   {"tcp", TransportKind::tcp},
                   {"redis", TransportKind::redis}},
                  "Members are threads in memory, and processes otherwise");
  app.add_option("--redis", plan.redis.server,
                 "The server for --transport redis. Its password is read from REDISCLI_AUTH")
      ->type_name("HOST:PORT");
  run::add_number(app, "--nodes", plan.nodes, 1, max_nodes, "Members that start together (3)");
  run::add_number(app, "--spares", plan.spares, 0, max_nodes,
                  "Members that join a running ring (0)");
  run::add_choice(app, "--scenario", plan.scenario,
                  {{"mutual-exclusion", RunScenario::mutual_exclusion},
                   {"coordinator-failure", RunScenario::coordinator_failure},
                   {"fairness", RunScenario::fairness},
                   {"recovery", RunScenario::recovery}},
                  "No fault; the leader is killed; all queue all the time; or one holder is killed "
                  "and another paused");

  return run::parse_and_run(app, argc, argv, [&] {
    if ((plan.transport == TransportKind::redis) == plan.redis.server.empty()) {
      throw InputError("--transport redis and --redis HOST:PORT go together; give both or neither");
    }
    if (const char* password = std::getenv("REDISCLI_AUTH")) plan.redis.password = password;
    return run::run_cluster(plan);
  });
}

int node_command(int argc, const char* const* argv, const std::vector<AnyModel>& protocols) {
  CLI::App app{"Runs one member of a cluster over TCP. The members take turns to count in a file.",
               "ringcheck node"};
  run::NodePlan plan;
  plan.workload.may_be_foreign = true;
  TlsFiles tls;
  run::add_number(app, "--id", plan.tcp.id, 0, max_nodes - 1,
                  "This member's place in --peers, from 0")
      ->required();
  app.add_option("--peers", plan.tcp.peers, "Every member's address, in the same order on each")
      ->delimiter(',')
      ->type_name("HOST:PORT,")
      ->required();
  app.add_option("--listen", plan.tcp.listen, "Where to listen, if not at the address in --peers")
      ->type_name("HOST:PORT");
  run::add_path(app, "--state-dir", plan.state_dir, "A folder that outlasts restarts")->required();
  auto* ca = run::add_path(app, "--tls-ca", tls.ca, "The certificate of the cluster's authority");
  auto* certificate =
      run::add_path(app, "--tls-cert", tls.certificate, "This member's certificate");
  auto* key = run::add_path(app, "--tls-key", tls.key, "Its private key");
  ca->needs(certificate, key);
  certificate->needs(ca);
  key->needs(ca);
  app.add_flag("--insecure", plan.tcp.insecure, "Listen beyond loopback without TLS")->excludes(ca);
  run::add_workload(app, plan.workload, protocols);
  app.add_flag("--check-fences", plan.workload.check_fences,
               "Have the file refuse the write of a holder that was paused past its lease");

  return run::parse_and_run(app, argc, argv, [&] {
    if (ca->count() > 0) plan.tcp.tls = tls;
    return run::run_node(plan);
  });
}

}  // namespace ringcheck

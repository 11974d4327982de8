#include "impl/commands/commands.hpp"

#include <fmt/format.h>
#include <csignal>
#include <cstdlib>

#include <ringcheck/coordinator.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "impl/commands/ask/lock_command.hpp"
#include "impl/commands/ask/status_command.hpp"
#include "impl/commands/flags.hpp"
#include "impl/commands/flock_words.hpp"
#include "impl/commands/job/messages.hpp"
#include "impl/commands/plans.hpp"
#include "impl/commands/repair.hpp"
#include "impl/commands/serve/server.hpp"
#include "model/log/writer.hpp"
#include "model/support/errors.hpp"

namespace ringcheck {
namespace run {
namespace {

/// Adds the flags that every member has.
void add_lock(CLI::App& app, const AnyModel*& protocol, std::string_view default_protocol,
              LockOptions& options) {
  static const std::array<AnyModel, 3> protocols{Model<Ring>{"ring"},
                                                 Model<RingOnDemand>{"ring-on-demand"},
                                                 Model<Coordinator>{"coordinator"}};
  std::vector<std::pair<std::string, const AnyModel*>> choices;
  for (const AnyModel& it : protocols) {
    choices.emplace(it.name() == default_protocol ? choices.begin() : choices.end(), it.name(),
                    &it);
  }
  add_choice(app, "--protocol", protocol, choices, "The protocol behind the lock");
  add_time(app, "--lease", options.lease, runtime::shortest_lease,
           "How long a silent member is waited for");
  add_path(app, "--log-dir", options.log_dir, "A folder for the logs that 'ringcheck audit' reads");
  add_option(
      app, "--max-log-size", "SIZE|unlimited",
      fmt::format("Rotate each member's log within this size ({}M)", options.max_log_bytes >> 20),
      [&options](const Argument& it) {
        constexpr auto allowed = "a size from 1M to 1024G, such as 200M or 1.5G, or 'unlimited'";
        options.max_log_bytes =
            it.is_unlimited() ? 0 : it.bytes(log::least_limit, 1ULL << 40U, allowed);
      })
      ->needs("--log-dir");
}

void add_workload(CLI::App& app, Workload& workload) {
  add_lock(app, workload.protocol, "ring", workload.lock);
  add_path(app, "--file", workload.file,
           "The file that gets a line COUNT NODE FENCE for each entry")
      ->required();
  add_number(app, "--max-count", workload.max_count, 1, 1'000'000'000'000,
             "The count to stop at (100)");
  add_time(app, "--max-wait", workload.max_wait, {}, "The longest random wait between entries");
}

void add_tls(CLI::App& app, std::optional<TlsFiles>& files, bool& insecure) {
  TlsFiles& tls = files.emplace();
  auto* ca = add_path(app, "--tls-ca", tls.ca, "The certificate of the cluster's authority");
  auto* certificate = add_path(app, "--tls-cert", tls.certificate, "This machine's certificate");
  auto* key = add_path(app, "--tls-key", tls.key, "Its private key");
  ca->needs(certificate, key);
  certificate->needs(ca);
  key->needs(ca);
  app.add_flag("--insecure", insecure, "Go beyond loopback without TLS")->excludes(ca);
  app.final_callback([&files, ca] {
    if (ca->count() == 0) files.reset();
  });
}

/// Adds the flags of a member of a cluster that spans machines.
void add_cluster(CLI::App& app, TcpOptions& tcp) {
  add_number(app, "--id", tcp.id, 0, max_nodes - 1, "This member's place in --peers, from 0")
      ->required();
  app.add_option("--peers", tcp.peers, "Every member's address, in the same order on each")
      ->delimiter(',')
      ->type_name("HOST:PORT,")
      ->required();
  app.add_option("--listen", tcp.listen, "Where to listen, if not at the address in --peers")
      ->type_name("HOST:PORT");
  add_tls(app, tcp.tls, tcp.insecure);
}

/// Adds the flags that say which members a client asks. Call `drop_default_folder` after the
/// parsing.
void add_members(CLI::App& app, ClientOptions& members) {
  auto* folder =
      add_state_dir(app, members.state_dir, "The folder that 'ringcheck serve' runs from");
  auto* servers =
      app.add_option("--server", members.servers, "Or the members' addresses for clients")
          ->delimiter(',')
          ->allow_extra_args(false)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
          ->type_name("HOST:PORT,")
          ->excludes(folder);
  add_tls(app, members.tls, members.insecure);
  for (const char* flag : {"--tls-ca", "--insecure"}) app.get_option(flag)->needs(servers);
}

void drop_default_folder(ClientOptions& members) {
  if (!members.servers.empty()) members.state_dir.clear();
}

int run_as_member(CLI::App& app, int argc, const char* const* argv,
                  const std::function<RunStatus()>& command) {
  // A closed pipe must not end a member that holds the lock. Each writer deals with the error.
  std::signal(SIGPIPE, SIG_IGN);
  return parse_and_run(app, argc, argv, [&] { return static_cast<int>(command()); });
}

int run_command(int argc, const char* const* argv) {
  CLI::App app{"Runs a cluster on this machine. Its members take turns to count in one file.",
               "ringcheck run"};
  ClusterPlan plan;
  add_workload(app, plan.workload);
  add_choice(app, "--transport", plan.transport,
             {{"memory", TransportKind::memory},
              {"tcp", TransportKind::tcp},
              {"redis", TransportKind::redis}},
             "Members are threads in memory, and processes otherwise");
  auto* redis = app.add_option("--redis", plan.redis.server,
                               "The server for --transport redis. Its password is read from "
                               "REDISCLI_AUTH")
                    ->type_name("HOST:PORT");
  app.add_option("--redis-user", plan.redis.user, "Its ACL user")->type_name("NAME")->needs(redis);
  add_tls(app, plan.redis.tls, plan.redis.insecure);
  for (const char* flag : {"--tls-ca", "--insecure"}) app.get_option(flag)->needs(redis);
  add_number(app, "--nodes", plan.nodes, 1, max_nodes, "Members that start together (3)");
  add_number(app, "--spares", plan.spares, 0, max_nodes, "Members that join a running ring (0)");
  add_choice(app, "--scenario", plan.scenario,
             {{"mutual-exclusion", RunScenario::mutual_exclusion},
              {"coordinator-failure", RunScenario::coordinator_failure},
              {"fairness", RunScenario::fairness},
              {"recovery", RunScenario::recovery}},
             "No fault; the leader is killed; all queue all the time; or one holder is killed and "
             "another paused");

  return run_as_member(app, argc, argv, [&] {
    if ((plan.transport == TransportKind::redis) == plan.redis.server.empty()) {
      throw InputError("--transport redis and --redis HOST:PORT go together; give both or neither");
    }
    if (const char* password = std::getenv("REDISCLI_AUTH")) plan.redis.password = password;
    return run_cluster(plan);
  });
}

int node_command(int argc, const char* const* argv) {
  CLI::App app{"Runs one member of a cluster over TCP. The members take turns to count in a file.",
               "ringcheck node"};
  NodePlan plan;
  plan.workload.may_be_foreign = true;
  add_cluster(app, plan.tcp);
  add_path(app, "--state-dir", plan.workload.lock.state_dir, "A folder that outlasts restarts")
      ->required();
  add_workload(app, plan.workload);
  app.add_flag("--check-fences,!--no-check-fences", plan.workload.check_fences,
               "Have the file refuse the write of a holder that was paused past its lease (on)");
  return run_as_member(app, argc, argv, [&] { return run_node(plan); });
}

int serve_command(int argc, const char* const* argv) {
  CLI::App app{"Runs a standing member of a cluster, which 'ringcheck lock' asks for named locks.",
               "ringcheck serve"};
  ServePlan plan;
  // A busy machine stalls a process for a good part of a second, which would cost it its jobs.
  plan.options.lease = std::chrono::seconds{10};
  add_cluster(app, plan.tcp);
  add_state_dir(app, plan.options.state_dir, "A folder that outlasts restarts");
  app.add_option("--client-listen", plan.client_listen,
                 "Also take clients over TCP, at this address")
      ->type_name("HOST:PORT");
  add_lock(app, plan.protocol, "coordinator", plan.options);
  app.add_option("--allow-group", plan.allowed_group, "Let this group's users ask too")
      ->type_name("GROUP");
  app.footer("Exit status: 0 after SIGINT, SIGTERM or SIGHUP, 2 if it cannot start or go on.");
  return run_as_member(app, argc, argv, [&] {
    serve(plan);
    return RunStatus{};
  });
}

/// CLI11 never sees the command, so its own line would leave that out.
struct LockUsage : CLI::Formatter {
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "Usage: ringcheck lock [OPTIONS] NAME [--] COMMAND...\n";
  }
};

/// Adds the flags that say how long `lock` waits, and what it does if the lock stays held.
void add_waiting(CLI::App& app, LockPlan& plan, bool& tries_once) {
  const auto time_of = [](const char* flag, const Argument& it) {
    return Argument{flag, it.typed}.time(
        {}, runtime::longest_keep, Argument::Unit::seconds_if_none,
        "seconds or a time of up to a year, such as 1.5, 500ms, 5min or 1d");
  };
  app.add_flag("-n,--nb,--nonblock,--nonblocking", tries_once, "Give up if the lock is held");
  add_option(app, "-w,--wait,--timeout", "TIME", "Give up if it is still held after this long",
             [=, &plan](const Argument& it) { plan.wait = time_of("--wait", it); });
  add_number(app, "-E,--conflict-exit-code", plan.conflict_status, 0, 255,
             "The exit status when it gives up (1)");
  add_option(app, "--hold-for", "TIME", "Keep the name for at least this long from the job's start",
             [=, &plan](const Argument& it) { plan.job.hold_for = time_of("--hold-for", it); });
}

int lock_command(int argc, const char* const* argv) {
  CLI::App app{"Runs a command while it holds a named lock.", "ringcheck lock"};
  app.formatter(std::make_shared<LockUsage>());
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  LockPlan plan;
  add_option(app, "NAME", "", "The lock's name", [&](const Argument& it) {
    plan.name = it.typed;
  })->required();
  bool tries_once = false;
  add_waiting(app, plan, tries_once);
  std::optional<std::string> script;
  add_option(app, "-c,--command", "TEXT", "Run this with $SHELL -c, in place of COMMAND",
             [&](const Argument& it) { script = it.typed; });
  app.add_flag("-o,--close", plan.job.ends_with_command,
               "Release the lock when the command exits, and let what it started run on");
  add_option(app, "--value", "TEXT", "What 'ringcheck status NAME' shows, such as an address",
             [&](const Argument& it) { plan.value = it.typed; });
  app.add_flag("--verbose", plan.verbose, "Say who holds the lock, and how long it took to get");
  app.add_flag("-x,-e,--exclusive")->description("Does nothing, as every lock is exclusive");
  refuse_other_flock_flags(app);
  add_members(app, plan.members);
  app.footer(
      "COMMAND runs with no shell, and with the lock's fence in RINGCHECK_FENCE.\n"
      "The lock is held until all its processes have ended. If it is lost, they get SIGTERM and "
      "then SIGKILL.\n"
      "Exit status: the command's, 1 it gave up, 69 no member or majority, 75 lock lost, 125 bad "
      "usage.");

  const FlockWords words = split_as_flock(app, {argv, static_cast<std::size_t>(argc)});
  const auto run = [&] {
    drop_default_folder(plan.members);
    if (tries_once) plan.wait = Duration::zero();
    plan.job.command = command_of(words, plan.name, script);
    return lock_and_run(plan);
  };
  return parse_and_run(app, static_cast<int>(words.own.size()), words.own.data(), run,
                       static_cast<int>(LockExit::failed));
}

int status_command(int argc, const char* const* argv) {
  CLI::App app{"Shows the members, the leader, and who holds or waits for each lock.",
               "ringcheck status"};
  StatusPlan plan;
  auto* name = add_option(app, "NAME", "", "Show only who holds this lock",
                          [&](const Argument& it) { plan.name = it.typed; });
  app.add_flag("--watch", plan.watches, "Print a line whenever that changes")->needs(name);
  auto* json = app.add_flag_callback("--json", [&] { plan.format = "json"; }, "Print JSON");
  app.add_flag_callback(
         "--prometheus", [&] { plan.format = "prometheus"; }, "Print Prometheus's text format")
      ->excludes(json, name);
  add_members(app, plan.members);
  app.footer(
      "Exit status: 0 the member is serving, 1 it cannot or its certificate is bad, 2 bad usage or "
      "no answer.\nWith NAME: 0 it is held, 1 it is free, 2 that is not known.\n"
      "With --prometheus, an outage is in the metrics and the status is 0.");
  return parse_and_run(app, argc, argv, [&] {
    drop_default_folder(plan.members);
    return print_status(plan);
  });
}

}  // namespace
}  // namespace run

const std::array<LockCommand, 7>& lock_commands() {
  static constexpr std::array<LockCommand, 7> commands{{
      {"serve", "Run a standing member that grants named locks", run::serve_command},
      {"lock", "Run a command while holding a named lock", run::lock_command},
      {"status", "Show a cluster's health, or who holds a lock", run::status_command},
      {"found", "Let a member go on without the missing ones, once", run::found_command},
      {"floor", "Raise a cluster's fences above a number", run::floor_command},
      {"run", "Demonstration: a cluster on this machine counts in a file", run::run_command},
      {"node", "Demonstration: one member of such a cluster", run::node_command},
  }};
  return commands;
}

}  // namespace ringcheck

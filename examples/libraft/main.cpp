// Checks libraft 0.15, as Debian ships it, for the four invariants of the Raft paper.

#include <algorithm>

#include <ringcheck/checker.hpp>

#include "adapter.hpp"

using libraft::Role;
using libraft::Server;
using libraft::State;

bool agree_up_to(const State& a, const State& b, raft_index last) {
  return a.log.size() >= last && b.log.size() >= last &&
         std::equal(a.log.data(), a.log.data() + last, b.log.data());
}

bool election_safety(const State& a, const State& b) {
  return a.role != Role::leader || b.role != Role::leader || a.term != b.term;
}
bool log_matching(const State& a, const State& b) {
  for (std::size_t i = 0; i < std::min(a.log.size(), b.log.size()); ++i) {
    if (a.log[i] == b.log[i] && !agree_up_to(a, b, i)) return false;
  }
  return true;
}
bool leader_completeness(const State& a, const State& b) {
  return a.role != Role::leader || a.term < b.term || agree_up_to(a, b, b.commit);
}
bool state_machine_safety(const State& a, const State& b) {
  return agree_up_to(a, b, std::min(a.commit, b.commit));
}

ringcheck::Model<Server> make_model(const ringcheck::OptionValues& values) {
  // Bootstrapping takes the first term and the first index.
  const libraft::Config config{.last_term = 1 + static_cast<raft_term>(values.at("terms")),
                               .last_index = 1 + static_cast<raft_index>(values.at("entries")),
                               .slow_writes = values.at("slow-writes") == 1,
                               .forgets_vote = values.at("bug") == 1};
  ringcheck::Model<Server> model{"libraft", config};
  model.defaults(
      {.nodes = 3, .crashes = 1, .restarts = 1, .links = "persistent", .engine = "reduced"});
  model.action("time-out", &Server::can_time_out, &Server::time_out);
  model.action("heartbeat", &Server::leads, &Server::heartbeat);
  model.action("submit", &Server::can_submit, &Server::submit);
  if (values.at("transfer") == 1) model.action("transfer", &Server::transferees, &Server::transfer);
  if (config.slow_writes) model.action("finish-write", &Server::is_writing, &Server::finish_write);
  model.durable(&Server::disk);

  const auto require = [&](const char* name, bool (*test)(const State&, const State&)) {
    model.pairwise_invariant(name, [test](const Server& one, const Server& other) {
      return test(one.checked_state(), other.checked_state());
    });
  };
  require("election-safety", election_safety);
  require("log-matching", log_matching);
  require("leader-completeness", leader_completeness);
  require("state-machine-safety", state_machine_safety);
  // An adapter that lost every message would pass the invariants too.
  const auto has_applied = [](const Server& server) { return server.checked_state().applied > 1; };
  if (config.last_index > 1) model.reachable("replicates", ringcheck::every_node(has_applied));
  return model;
}

int main(int argc, char** argv) {
  const std::vector<ringcheck::Option> options{
      {.name = "terms", .help = "How many terms have an election", .initial = 2},
      // At 1,024 entries the library takes a snapshot.
      {.name = "entries", .help = "The most commands in a log", .initial = 1, .most = 1000},
      {.name = "transfer", .help = "With 1, a leader may hand over to a follower", .most = 1},
      {.name = "slow-writes", .help = "With 1, a write to the log ends in a later step", .most = 1},
      {.name = "bug", .help = "With 1, the disk forgets the vote", .most = 1}};
  return ringcheck::checker_main(argc, argv, options, make_model);
}

#include <ringcheck/coordinator.hpp>
#include <ringcheck/model.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "checker/cli/program.hpp"
#include "impl/commands/commands.hpp"
#include "impl/lock/membership/model/lease_model.hpp"
#include "impl/protocols/published/published.hpp"

namespace ringcheck {
namespace {

AnyModel ring(const OptionValues& /*values*/) { return Model<Ring>{"ring"}; }

AnyModel ring_on_demand(const OptionValues& /*values*/) {
  return Model<RingOnDemand>{"ring-on-demand"};
}

AnyModel coordinator(const OptionValues& values) {
  return Model<Coordinator>{"coordinator", static_cast<ClockRule>(values.at("clock"))};
}

Program ringcheck_program() {
  Program program{"ringcheck"};
  program.about =
      "ringcheck is a model checker for message-passing protocols, and a distributed lock.\n"
      "It checks the C++ code that you ship, in every order of events.";
  program.next_step =
      "This program checks the protocols that come with it. To check your own, write a node as a\n"
      "C++ class and call ringcheck::checker_main, which makes a program with the flags below.\n"
      "The guide is docs/any-protocol.md, in the source or in /usr/share/doc/ringcheck.";
  program.flags = {
      {{"clock", "What ticks the coordinator's Lamport clock"}, {"requests", "every-message"}}};
  program.protocols = {
      {"ring", "the token circulates; one entry for each visit", ring},
      {"ring-on-demand", "the token rests; requests travel against it", ring_on_demand},
      {"coordinator", "one node lends the token, in Lamport order", coordinator},
      {"ring-as-published", "flawed: a request can chase the token for ever",
       [](const OptionValues&) { return ring_as_published(); }, false},
      {"coordinator-as-published", "flawed: one crash lets two nodes in",
       [](const OptionValues&) { return coordinator_as_published(); }, false},
      {"lease", "the lock's lease rules, under drifting clocks",
       [](const OptionValues&) { return runtime::lease_model(); }, false},
  };

  for (const LockCommand& command : lock_commands()) {
    program.commands.push_back(
        {std::string{command.name}, std::string{command.summary}, command.run});
  }
  return program;
}

}  // namespace
}  // namespace ringcheck

int main(int argc, char** argv) {
  return ringcheck::run_program(ringcheck::ringcheck_program(), argc, argv);
}

#pragma once

#include <iterator>
#include <vector>

#include "checker/cli/program.hpp"
#include "tests/cli/scratch.hpp"

// Runs the command line inside the test's process, and keeps what it prints.

namespace ringcheck::cli_tests {

/// A program with these protocols and an option `clock`, like ringcheck's.
inline Program program_of(const std::vector<AnyModel>& models) {
  Program program{"checker"};
  program.flags = {{{"clock", ""}, {"requests", "every-message"}}};
  for (const AnyModel& model : models) {
    program.protocols.push_back({model.name(), "", [model](const OptionValues&) { return model; }});
  }
  return program;
}

/// Runs a command line whose arguments hold no spaces.
inline Finished run(const Program& program, const std::string& line) {
  std::istringstream stream{line};
  const std::vector<std::string> words{std::istream_iterator<std::string>{stream}, {}};
  std::vector<const char*> arguments{"checker"};
  for (const std::string& word : words) arguments.push_back(word.c_str());
  std::ostringstream out;
  std::ostringstream errors;
  const int status = run_program(program, arguments, {out, errors});
  return {status, out.str(), errors.str()};
}

inline Finished run(const AnyModel& model, const std::string& line) {
  return run(program_of({model}), line);
}

}  // namespace ringcheck::cli_tests

#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <ringcheck/model.hpp>

// Gives a protocol of your own the command line of `ringcheck`.

namespace ringcheck {

/// A whole-number flag of your own. Traces record its value, so that they replay.
struct Option {
  std::string name;  ///< Without the dashes: "max-clock".
  std::string help;
  int initial = 0;  ///< Its value when the flag is not given.
  int least = 0;
  int most = 1'000'000;
};

/// By option name.
using OptionValues = std::map<std::string, int>;

/// What `check_model` found.
struct Report {
  struct Result {
    std::string verdict;  ///< As the report spells it: "holds", "violated".
    std::string note;
    /// The trace file of its counterexample, or of the run by which a search made a `reachable`
    /// true. Empty if it has neither.
    std::string trace;
  };

  int status = 0;  ///< The exit status of the command: 0 passed, 1 a violation, 3 inconclusive.
  std::map<std::string, Result> verdicts{};  ///< By property.
  std::string text{};                        ///< What the command prints.
};

/// Does what the command line would with these arguments, such as {"--nodes", "3"}, or "simulate"
/// and its flags. It prints nothing. Where the status would be 2, it throws `std::runtime_error`.
[[nodiscard]] Report check_model(const AnyModel& model,
                                 const std::vector<std::string>& arguments = {});

/// Gives your protocol the flags of `ringcheck`, and `list`, `replay`, `simulate` and `audit`.
/// Returns the exit status.
///
///     int main(int argc, char** argv) {
///       return ringcheck::checker_main(argc, argv, ringcheck::Model<MyLock>{"my-lock"});
///     }
[[nodiscard]] int checker_main(int argc, const char* const* argv, const AnyModel& model);

/// As above, for several protocols. All are checked unless `--protocol` picks some.
[[nodiscard]] int checker_main(int argc, const char* const* argv,
                               const std::vector<AnyModel>& models);

/// As above, for a protocol that `make` builds from your own options. The model's name must not
/// depend on them.
[[nodiscard]] int checker_main(int argc, const char* const* argv,
                               const std::vector<Option>& options,
                               const std::function<AnyModel(const OptionValues&)>& make);

}  // namespace ringcheck

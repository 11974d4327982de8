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

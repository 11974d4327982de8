#include "impl/commands/flock_words.hpp"

#include <fmt/format.h>
#include <array>

#include "model/support/errors.hpp"

namespace ringcheck::run {
namespace {

/// Whether the next word is the value of `flag`, which may be a cluster such as -nE.
bool awaits_value(const CLI::App& app, const std::string& flag) {
  const auto has_value = [&](const std::string& name) {
    const CLI::Option* const option = app.get_option_no_throw(name);
    return option != nullptr && option->get_items_expected_max() > 0;
  };
  if (flag.starts_with("--")) return has_value(flag);
  for (std::size_t at = 1; at < flag.size(); ++at) {
    if (has_value({'-', flag[at]})) return at + 1 == flag.size();
  }
  return false;
}

}  // namespace

FlockWords split_as_flock(const CLI::App& app, std::span<const char* const> words) {
  FlockWords split{{words.front()}, {}};
  const char* name = nullptr;
  bool flags_are_over = false;
  std::size_t at = 1;
  for (; at < words.size(); ++at) {
    const std::string word = words[at];
    const bool is_flag = word.size() > 1 && word.starts_with('-');
    // After "-- NAME", flock still takes -c.
    const bool is_script =
        name != nullptr && at > 1 && words[at - 1] == name && (word == "-c" || word == "--command");
    if (word == "--" && !flags_are_over) {
      flags_are_over = true;
    } else if ((is_flag && !flags_are_over) || is_script) {
      split.own.push_back(words[at]);
      if (awaits_value(app, word) && at + 1 < words.size()) split.own.push_back(words[++at]);
    } else if (name == nullptr) {
      name = words[at];
    } else {
      break;
    }
  }
  if (name != nullptr) split.own.insert(split.own.end(), {"--", name});
  split.command.assign(words.begin() + static_cast<std::ptrdiff_t>(at), words.end());
  return split;
}

std::vector<std::string> command_of(const FlockWords& words, const std::string& name,
                                    const std::optional<std::string>& script) {
  if (script && !words.command.empty()) {
    throw InputError("-c takes the whole command as one word; put it in quotes");
  }
  if (script) {
    const char* const shell = std::getenv("SHELL");
    return {shell != nullptr && *shell != '\0' ? shell : "/bin/sh", "-c", *script};
  }
  if (!words.command.empty()) return words.command;
  throw InputError(whole_number(name, 0, INT32_MAX)
                       ? "flock's form with a descriptor's number cannot work here, as a lock is "
                         "held only for a command; write NAME COMMAND..."
                       : "there is no command; write NAME COMMAND...");
}

void refuse_other_flock_flags(CLI::App& app) {
  static constexpr std::array<std::array<const char*, 2>, 4> flags{{
      {"-s,--shared", "every lock is exclusive; leave it out, and the readers take turns"},
      {"-u,--unlock", "a lock is released when its job ends; run that part under 'ringcheck lock'"},
      {"-F,--no-fork", "a process has to stay and renew the lock; leave it out"},
      {"--fcntl", "no file is locked; leave it out"},
  }};
  for (const auto& flag : flags) {
    const auto refuse = [&flag] {
      throw InputError(fmt::format("flock's {} cannot work here: {}", flag[0], flag[1]));
    };
    app.add_flag_callback(flag[0], refuse)->group("");
  }
}

}  // namespace ringcheck::run

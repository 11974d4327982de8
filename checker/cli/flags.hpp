#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checker/check/strategy.hpp"
#include "checker/cli/program.hpp"

// Reads the command line of `check`, `simulate`, `replay`, `list` and `audit`.

namespace ringcheck {

/// A command line, read and checked as far as it can be without a protocol at hand.
struct Flags {
  enum class Command : std::uint8_t { check, simulate, replay, list, audit };
  enum class Format : std::uint8_t { text, mermaid, html, json };
  using Path = std::optional<std::filesystem::path>;

  Command command = Command::check;
  std::string command_line{};  ///< As it was typed, but for the program's folder.
  /// If set, this is to be printed, and nothing run.
  std::optional<std::string> help{};

  std::vector<std::string> protocols{};
  std::vector<std::string> properties{};
  OptionValues options{};  ///< Only those that were given.

  std::optional<std::size_t> nodes{};
  bool requests_given = false;
  std::optional<unsigned> requests{};
  std::map<std::string_view, std::uint64_t> budgets{};  ///< By name. Only those that were given.
  std::optional<std::string> links{};                   ///< One of `link_kinds()`.
  std::optional<unsigned> capacity{};
  std::optional<double> drift{};
  bool delay_given = false;
  std::optional<std::chrono::nanoseconds> delay{};

  std::optional<std::size_t> depth{};
  bool depth_given = false;
  EngineChoice engine = EngineChoice::as_needed;
  bool solver = true;
  std::optional<unsigned> threads{};
  std::optional<std::uint64_t> max_memory{};
  std::optional<std::chrono::nanoseconds> timeout{};
  std::optional<std::uint64_t> steps{};
  std::optional<std::uint64_t> seed{};
  bool keeps_going = false;

  Format format = Format::text;
  Path input{};  ///< The trace to replay or to start from, or the folder to audit.
  Path trace{};
  Path witness{};
  Path html{};
  Path junit{};
  Path emit_smt{};
};

/// Throws `InputError`, which says what is allowed.
[[nodiscard]] Flags parse_flags(const Program& program, std::span<const char* const> arguments);

/// The value that `text` gives one of the program's own flags. Throws `InputError` about `place`.
[[nodiscard]] int value_for(const Program::Flag& flag, std::string_view text,
                            std::string_view place);
/// The inverse of `value_for`.
[[nodiscard]] std::string text_for(const Program::Flag& flag, int value);

/// Throws an `InputError` that names `where` if there is no such engine.
[[nodiscard]] EngineChoice engine_named(std::string_view typed, std::string_view where);

}  // namespace ringcheck

#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "checker/trace/annotated_trace.hpp"
#include "model/semantics/step.hpp"

// The text form of counterexamples and scripted scenarios. docs/traces.md describes it.

namespace ringcheck {

inline constexpr std::string_view trace_signature = "ringcheck-trace";
inline constexpr std::string_view trace_version = "1";

/// The value of one of a program's own options, such as "max-clock".
struct Setting {
  std::string name;
  std::string value;
  bool operator==(const Setting&) const = default;
};

/// A trace file that has been read, but not yet run against any protocol.
struct TraceFile {
  struct StepLine {
    Step step;
    std::string message{};    ///< If not empty, the name that the message must have.
    bool positioned = false;  ///< If false, the first message on the link that fits is meant.
    // An action is known by these two, and by `step.node`.
    std::string action{};
    std::string argument{};
    std::string initial_state{};  ///< Of a `begin`, as it was saved. Empty if it was not.
  };
  /// Deliveries and failure notices, in step order, until none is left.
  struct Settle {};
  struct Loop {};
  struct Expectation {
    enum class Kind : std::uint8_t { inside, waiting, down, token, link, field, fence, violated };
    Kind kind{};
    NodeId node{};  ///< Whose field, or the receiver of the link.
    NodeId from{};
    std::string field{};
    /// Nodes in rising order, names, or the words of a value. Empty for "none".
    std::vector<std::string> words{};
  };
  struct Line {
    std::size_t number = 0;
    std::variant<StepLine, Settle, Loop, Expectation> content;
  };

  std::string source;  ///< The file's name, for messages.
  std::string protocol{};
  System system{};
  std::vector<Setting> settings{};
  /// What it broke when it was recorded. Empty for a scenario.
  std::vector<std::string> violates{};
  std::vector<Line> lines{};
};

/// These throw `InputError`, with the file, the line and the cause.
[[nodiscard]] TraceFile parse_trace(std::string_view text, const std::string& source);
[[nodiscard]] TraceFile read_trace(const std::filesystem::path& path);

/// The file that replays `annotated`, with its violations as `violates` lines.
[[nodiscard]] std::string trace_text(const AnnotatedTrace& annotated,
                                     const std::vector<Setting>& settings = {});

}  // namespace ringcheck

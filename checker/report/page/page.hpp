#pragma once

#include <span>
#include <string>
#include <vector>

#include "checker/check/check.hpp"
#include "checker/trace/trace_file.hpp"

// The report as an HTML page. Users' text stays text in it.

namespace ringcheck {

/// What the page says of the command that made it.
struct PageOrigin {
  std::string command;
  std::vector<Setting> settings{};  ///< For the traces that the reader can save.
  std::vector<std::string> notes{};
  std::string terminal_text{};  ///< What the text report says below its diagrams.
};

/// One page that needs no other file and no network: verdicts, counts, and each annotated trace to
/// step through. `protocols[i]` is the subject of `checks[i]`.
[[nodiscard]] std::string html_page(std::span<const Check> checks,
                                    const std::vector<const ProtocolDescriptor*>& protocols,
                                    const PageOrigin& origin);

}  // namespace ringcheck

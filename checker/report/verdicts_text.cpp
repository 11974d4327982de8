#include <fmt/format.h>
#include <algorithm>
#include <ranges>
#include <set>

#include "checker/report/growth_text.hpp"
#include "checker/report/text.hpp"
#include "model/support/text.hpp"
#include "properties/mutex/built_in.hpp"

namespace ringcheck {
namespace {

constexpr std::size_t report_width = 100;
constexpr std::array<std::string_view, 12> topic_order{
    "Violated", "Not exercised", "Unknown", "About",   "Not proved",    "Not checked",
    "Reduced",  "Step",          "Actions", "Warning", "Still growing", "To end"};

std::string paragraph(std::string_view text) {
  return listed(wrapped(printable(text), report_width - 2), "\n  ") + '\n';
}

/// Rows by label, in the order in which they are first filled, and a column for each check.
class TextTable {
 public:
  explicit TextTable(std::size_t columns) : columns_(columns) {}

  /// `under` tells apart rows that share a label.
  void set(const std::string& label, std::size_t column, std::string_view cell,
           const std::string& under = "") {
    auto row = std::ranges::find_if(
        rows_, [&](const Line& it) { return it.label == label && it.under == under; });
    if (row == rows_.end()) {
      row = rows_.insert(row, {label, under, std::vector<std::string>(columns_, "-")});
    }
    row->cells[column] = printable(cell);
  }

  [[nodiscard]] std::string text() const {
    std::vector<std::size_t> widths(columns_ + 1);
    for (const Line& row : rows_) {
      widths[0] = std::max(widths[0], row.label.size());
      for (std::size_t at = 0; at < columns_; ++at)
        widths[at + 1] = std::max(widths[at + 1], row.cells[at].size());
    }
    std::string text;
    for (const Line& row : rows_) {
      text += fmt::format("{:<{}}", printable(row.label), widths[0]);
      for (std::size_t at = 0; at < columns_; ++at) {
        text += fmt::format("  {:<{}}", row.cells[at], at + 1 < columns_ ? widths[at + 1] : 1);
      }
      text += '\n';
    }
    return text;
  }

 private:
  struct Line {
    std::string label;
    std::string under;
    std::vector<std::string> cells;
  };
  std::size_t columns_;
  std::vector<Line> rows_;
};

/// What is said below the table. A remark that several protocols or properties share is made once.
class Remarks {
 public:
  explicit Remarks(std::size_t protocols) : protocols_(protocols) {}

  /// Reads "TOPIC SUBJECT on PROTOCOL: TEXT".
  void add(const std::string& topic, const std::string& subject, const std::string& text,
           const std::string& protocol) {
    auto remark = std::ranges::find_if(remarks_, [&](const Remark& it) {
      return it.topic == topic && it.subjects.front() == subject && it.text == text;
    });
    if (remark == remarks_.end()) remark = remarks_.insert(remark, {topic, {subject}, text, {}});
    remark->protocols.push_back(protocol);
  }

  [[nodiscard]] std::string text() const {
    std::vector<Remark> merged;
    for (const Remark& remark : remarks_) {
      const auto twin = std::ranges::find_if(merged, [&](const Remark& it) {
        return it.topic == remark.topic && it.text == remark.text &&
               it.protocols == remark.protocols;
      });
      if (twin == merged.end()) {
        merged.push_back(remark);
      } else {
        twin->subjects.push_back(remark.subjects.front());
      }
    }
    std::ranges::stable_sort(merged, {}, [](const Remark& remark) {
      return std::ranges::find_if(
          topic_order, [&](std::string_view it) { return remark.topic.starts_with(it); });
    });
    std::string text;
    for (const auto& [topic, subjects, words, protocols] : merged) {
      text += paragraph(
          fmt::format("{} {}{}: {}", topic, listed(subjects),
                      protocols.size() == protocols_ ? "" : " on " + listed(protocols), words));
    }
    return text;
  }

 private:
  struct Remark {
    std::string topic;
    std::vector<std::string> subjects;
    std::string text;
    std::vector<std::string> protocols;
  };
  std::size_t protocols_;
  std::vector<Remark> remarks_;
};

std::string extent_of(const Exploration& search) {
  if (search.complete()) return fmt::format("{}, complete", search.depth_reached);
  if (search.ending == Ending::work)
    return fmt::format("{}, limited by work", search.depth_reached);
  if (search.ending == Ending::depth) return fmt::format("{}, the limit", search.depth_reached);
  return fmt::format(
      "{}, {}", search.depth_reached,
      search.ending == Ending::violation ? "stopped at a violation" : name_of(search.ending));
}

/// "1,324", or "6.48e35" if that would be too wide for the table.
std::string large_number(const std::string& digits) {
  if (digits.size() <= 15) return with_commas(std::stoull(digits));
  return fmt::format("{}.{}e{}", digits.front(), digits.substr(1, 2), digits.size() - 1);
}

void add_counts(const Check& check, std::size_t column, TextTable& table) {
  const auto set = [&](const std::string& label, std::uint64_t count) {
    table.set(label, column, with_commas(count));
  };
  table.set("", column, check.protocol);
  if (const auto& search = check.exploration) {
    set("states", search->states);
    set("transitions", search->transitions);
    table.set("depth", column, extent_of(*search));
  } else if (const auto& sampling = check.sampling) {
    set("runs", sampling->runs);
    set("steps", sampling->steps);
    if (check.has_lock) set("entries", sampling->entries);
  }
  if (check.states_exact) {
    table.set(check.exploration ? "states, any depth" : "states", column,
              large_number(*check.states_exact));
  }
  if (check.reduction) set("states, reduced", check.reduction->states);
  if (check.zones) set("zones", *check.zones);
}

void add_faults(const Check& check, std::size_t column, TextTable& table) {
  for (const auto& [fault, steps] : check.faults_fired())
    table.set(fmt::format("{} fired", fault), column, steps == 0 ? "never" : with_commas(steps));
  if (!check.exploration) return;
  const Exploration& search = *check.exploration;
  if (search.exempt_states > 0)
    table.set("exempt states", column, with_commas(search.exempt_states));
  if (search.coverage.cut > 0)
    table.set("steps cut by bound", column, with_commas(search.coverage.cut));
}

/// A figure that goes with a verdict, as it reads beside the verdict and in a row of its own.
struct Figure {
  std::string beside;
  std::string label;
  std::string cell;
};

std::optional<Figure> figure_of(const Check& check, const PropertyResult& best) {
  if (best.worst && best.verdict != Verdict::violated) {
    const std::string worst =
        fmt::format("{}{}", *best.worst, best.bound ? fmt::format(" of {}", *best.bound) : "");
    return Figure{"worst " + worst, "  worst found", worst};
  }
  if (!best.traces || !check.exploration || best.verdict != Verdict::holds_on_samples) return {};
  return Figure{count_of(*best.traces, "run"), "  runs sampled", with_commas(*best.traces)};
}

void add_verdicts(std::span<const Check> checks, TextTable& table) {
  std::vector<std::string> names;
  names.reserve(built_in_properties().size());
  for (const Property& info : built_in_properties()) names.emplace_back(info.name);
  for (const Check& check : checks) {
    for (const PropertyResult& result : check.properties) {
      if (std::ranges::count(names, result.name) == 0) names.push_back(result.name);
    }
  }
  for (const std::string& name : names) {
    for (std::size_t column = 0; column < checks.size(); ++column) {
      const auto result = std::ranges::find(checks[column].properties, name, &PropertyResult::name);
      if (result == checks[column].properties.end()) continue;
      std::string cell{name_of(result->verdict)};
      const std::optional<Figure> figure = figure_of(checks[column], *result);
      // Several columns with their figures beside them would be wider than a screen.
      if (figure && checks.size() == 1) cell += fmt::format(" ({})", figure->beside);
      table.set(name, column, cell);
      if (figure && checks.size() > 1) table.set(figure->label, column, figure->cell, name);
    }
  }
}

void add_remarks(const Check& check, Remarks& remarks) {
  for (const PropertyResult& best : check.properties) {
    // The notes of a proof and of samples only repeat the legend.
    const bool says_more = !best.note.empty() && !best.traces &&
                           (best.verdict != Verdict::proved || check.system.persistent);
    if (best.verdict == Verdict::violated) {
      remarks.add("Violated:", best.name, best.note.empty() ? "see the run above" : best.note,
                  check.protocol);
    } else if (!is_pass(best.verdict)) {
      remarks.add(best.verdict == Verdict::unknown ? "Unknown:" : "Not exercised:", best.name,
                  best.note, check.protocol);
    } else if (says_more) {
      remarks.add("About", best.name, best.note, check.protocol);
    }
    // Of the engines that gave up, the last says most, and none matters if another did not.
    const auto last =
        std::ranges::find(check.unproved | std::views::reverse, best.name, &Omission::name);
    const bool settled = best.verdict == Verdict::proved || best.verdict == Verdict::violated ||
                         (best.verdict == Verdict::holds && !check.system.requests);
    if (last != check.unproved.rend() && !settled && last->reason != best.note)
      remarks.add("Not proved:", best.name, last->reason, check.protocol);
  }
  for (const Omission& left : check.not_checked)
    remarks.add("Not checked:", left.name, left.reason, check.protocol);
  if (const auto& hooks = check.step_hooks) {
    remarks.add("Step", "hooks found", hooks->empty() ? "none" : listed(*hooks), check.protocol);
  }
  if (!check.actions.empty())
    remarks.add("Actions", "found", listed(check.actions), check.protocol);
  if (check.reduction) remarks.add("Reduced", "search", check.reduction_text(), check.protocol);
  for (const auto& [topic, subject, text] : growth_remarks(check))
    remarks.add(topic, subject, text, check.protocol);
  // A search that stopped before its depth may simply not have come to a handler.
  if (!check.exploration || check.exploration->ending > Ending::depth) return;
  std::vector<std::string> idle;
  for (const HandlerUse& use : check.exploration->handlers) {
    if (use.rows == 0 && use.expected) idle.push_back(use.handler);
  }
  if (!idle.empty())
    remarks.add("Warning:", "handlers that never ran", listed(idle), check.protocol);
}

/// Says once what each kind of pass in the table means.
std::string legend_of(std::span<const Check> checks) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> meanings{{
      {"proved", "in every run, of any length"},
      {"holds", "in every state that the system above can reach"},
      {"holds-within-bound", "in every state that within_bound() allows, and one step further"},
      {"holds-to-depth", "in every run up to the depth shown, and no further"},
      {"holds-on-samples", "in the sampled runs only"},
  }};
  std::set<std::string_view> used;
  for (const Check& check : checks) {
    for (const PropertyResult& result : check.properties) used.insert(name_of(result.verdict));
  }
  std::string text;
  for (const auto& [word, meaning] : meanings) {
    if (!used.contains(word)) continue;
    const bool requests = word == "proved" && std::ranges::any_of(checks, &Check::has_lock);
    text += fmt::format("{}: {}{}.\n", word, meaning,
                        requests ? " and with any number of requests" : "");
  }
  if (!text.empty()) text += "Nothing is shown for more nodes or for other faults.\n";
  if (std::ranges::any_of(checks, [](const Check& it) {
        return it.exploration && it.exploration->exempt_states > 0;
      })) {
    text += "Exempt states have no live member: liveness and token-conserved do not cover them.\n";
  }
  return text;
}

std::string heading_of(std::span<const Check> checks) {
  const std::string first = checks.front().system_text();
  if (std::ranges::count(checks, first, &Check::system_text) == std::ssize(checks))
    return printable(first) + '\n';
  std::string text;
  for (const Check& check : checks)
    text += paragraph(fmt::format("{}: {}", check.protocol, check.system_text()));
  return text;
}

std::string closing_of(std::span<const Check> checks, Status status) {
  double seconds = 0;
  std::string text;
  for (const Check& check : checks) {
    seconds += check.seconds;
    const auto ending = check.stopped_by;
    if (ending == Ending::memory)
      text = fmt::format(" Memory ran out; {}.", way_forward(check, "--max-memory"));
    if (ending == Ending::timeout)
      text = fmt::format(" Time ran out; {}.", way_forward(check, "--timeout"));
    if (ending == Ending::interrupt) text = " Interrupted.";
  }
  const char* const word = status == Status::passed     ? "Passed"
                           : status == Status::violated ? "FAILED"
                                                        : "INCONCLUSIVE";
  return fmt::format("{} in {:.2f} s.{}\n", word, seconds, text);
}

}  // namespace

std::string verdicts_text(std::span<const Check> checks, const std::vector<std::string>& notes,
                          Status status) {
  TextTable table{checks.size()};
  Remarks remarks{checks.size()};
  for (std::size_t column = 0; column < checks.size(); ++column) {
    add_counts(checks[column], column, table);
    add_faults(checks[column], column, table);
    add_remarks(checks[column], remarks);
  }
  add_verdicts(checks, table);

  std::string text = heading_of(checks) + table.text() + '\n' + legend_of(checks) + remarks.text();
  for (const std::string& note : notes) text += paragraph(note);
  for (const Check& check : checks) {
    for (const std::string& warning : check.warnings)
      text += paragraph(fmt::format("WARNING on {}: {}", check.protocol, warning));
  }
  const auto advised =
      std::ranges::find_if(checks, [](const Check& it) { return !it.advice.empty(); });
  if (advised != checks.end() && status == Status::inconclusive) text += paragraph(advised->advice);
  return text + closing_of(checks, status);
}

}  // namespace ringcheck

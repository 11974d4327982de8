#include <fmt/format.h>
#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>
#include <sstream>
#include <system_error>

#include "checker/trace/line_scanner.hpp"
#include "checker/trace/step_text.hpp"
#include "checker/trace/trace_file.hpp"
#include "model/semantics/budgets.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

using Expectation = TraceFile::Expectation;

constexpr std::size_t max_line_bytes = std::size_t{16} << 20U;

/// The text after `begin_remark`, however that is spaced, or nothing.
std::string saved_initial_state(std::string_view comment) {
  const std::string text = single_spaced(comment);
  const std::size_t remark = lowered(text).find(begin_remark);
  return remark == std::string::npos ? "" : text.substr(remark + begin_remark.size());
}

/// Reads the signature, the header, the steps and `end`, one line at a time.
class TraceParser {
 public:
  explicit TraceParser(std::string source) : file_{std::move(source)} {}

  void read(std::string_view line) {
    LineScanner words{line, fmt::format("{}:{}", file_.source, ++number_)};
    if (line.size() > max_line_bytes) words.fail("the line is over 16 MiB; name a trace file");
    if (words.done()) return;
    if (section_ == Section::over)
      words.fail("there is more after 'end'; move 'end' to the last line");
    if (section_ == Section::nothing) {
      read_signature(words);
    } else {
      read_statement(words);
    }
    words.finish();
  }

  TraceFile finish() {
    if (section_ == Section::nothing) {
      throw InputError(fmt::format("{}: the file is empty; a trace begins with '{} {}'",
                                   file_.source, trace_signature, trace_version));
    }
    if (section_ != Section::over)
      throw InputError(fmt::format("{}:{}: {}", file_.source, number_, cut));
    return std::move(file_);
  }

  [[nodiscard]] bool begun() const { return section_ != Section::nothing; }
  [[nodiscard]] bool over() const { return section_ == Section::over; }

  static constexpr std::string_view cut =
      "the file stops with no 'end' line, so it may have been cut off; if it is whole, add 'end'";

 private:
  enum class Section : std::uint8_t { nothing, header, body, over };

  static std::vector<std::string> keywords() {
    std::vector<std::string> names;
    names.reserve(step_kinds);
    for (const StepRule& rule : step_rules) {
      if (std::ranges::count(names, rule.verb) == 0) names.emplace_back(rule.verb);
    }
    names.insert(names.end(), {"settle", "loop", "expect", "end", "protocol", "nodes", "requests",
                               "reorder", "links", "drift", "delay", "option", "violates"});
    for (const Budget& budget : budgets) names.emplace_back(budget.name);
    return names;
  }

  void read_signature(LineScanner& words) {
    if (!words.take(trace_signature)) {
      words.fail(fmt::format("this is not a ringcheck trace, which begins with '{} {}'",
                             trace_signature, trace_version));
    }
    if (const std::string found = words.next("the version"); found != trace_version) {
      words.fail(
          fmt::format("this program reads version {} of the format, not '{}'; use the "
                      "ringcheck that wrote the file",
                      trace_version, clipped(found, 20)));
    }
    section_ = Section::header;
  }

  void read_statement(LineScanner& words) {
    const std::string keyword = words.among(keywords_, "a step or keyword");
    const auto* const verb = std::ranges::find(step_rules, keyword, &StepRule::verb);
    if (verb == step_rules.end() && keyword != "settle" && keyword != "loop" &&
        keyword != "expect" && keyword != "end") {
      return read_header(keyword, words);
    }
    if (section_ == Section::header) close_header(words);
    if (keyword == "end") {
      if (loop_is_empty_) words.fail("the loop has no step; add some, or remove 'loop'");
      section_ = Section::over;
    } else if (keyword == "loop") {
      require_once(keyword, words);
      loop_is_empty_ = true;
      file_.lines.push_back({number_, TraceFile::Loop{}});
    } else if (keyword == "expect") {
      file_.lines.push_back({number_, expectation(words)});
    } else if (keyword == "settle") {
      loop_is_empty_ = false;
      file_.lines.push_back({number_, TraceFile::Settle{}});
    } else {
      loop_is_empty_ = false;
      file_.lines.push_back(
          {number_, step_line(static_cast<StepKind>(verb - step_rules.begin()), words)});
    }
  }

  void require_once(const std::string& keyword, const LineScanner& words) {
    if (std::ranges::count(seen_, keyword) > 0) {
      words.fail(fmt::format("'{}' is given twice; remove one", clipped(keyword, 60)));
    }
    if (seen_.size() > 1000) words.fail("the header has over 1,000 lines; remove some");
    seen_.push_back(keyword);
  }

  void read_header(const std::string& keyword, LineScanner& words) {
    if (section_ != Section::header) {
      words.fail(fmt::format("'{}' belongs to the header; move it above the first step", keyword));
    }
    System& system = file_.system;
    std::string key = keyword;
    if (keyword == "violates") {
      key += " " + file_.violates.emplace_back(words.next("a property"));
    } else if (keyword == "option") {
      const std::string name = words.next("the option's name");
      file_.settings.push_back({name, words.next("the option's value")});
      key += " " + lowered(name);
    } else if (keyword == "protocol") {
      file_.protocol = words.next("the protocol's name");
    } else if (keyword == "nodes") {
      system.nodes = words.number("a number of nodes", 1, max_nodes);
    } else if (keyword == "reorder") {
      system.reorder = true;
      key = "links";
    } else if (keyword == "links") {
      set_links(system, words.among(link_kinds(), "a kind of link"));
      if (system.lossy())
        system.capacity = static_cast<unsigned>(words.number("a capacity", 1, max_capacity));
    } else if (keyword == "drift" || keyword == "delay") {
      Timing& timing = system.timing ? *system.timing : system.timing.emplace();
      if (keyword == "drift") timing.drift = read_drift(words.next("the drift"), words.place());
      if (keyword == "delay") timing.delay = length(words);
    } else if (keyword != "requests") {
      const Budget& budget = *std::ranges::find(budgets, keyword, &Budget::name);
      budget.set(system, words.number("a number of " + keyword, 0, budget.most));
    } else if (!words.take("unlimited")) {
      system.requests =
          static_cast<unsigned>(words.number("a number of requests", 0, max_requests));
    }
    require_once(key, words);
  }

  void close_header(const LineScanner& words) {
    for (const std::string_view keyword : {"protocol", "nodes"}) {
      if (std::ranges::count(seen_, keyword) > 0) continue;
      words.fail(fmt::format("the header has no '{}' line; add one above this line", keyword));
    }
    if (file_.system.timing && std::ranges::count(seen_, "drift") == 0)
      words.fail("the header has 'delay' but no 'drift' line; add one, such as 'drift 1%'");
    if (const auto reason = why_senseless(file_.system)) words.fail("in the header, " + *reason);
    section_ = Section::body;
  }

  [[nodiscard]] NodeId node_in(std::string_view word, const LineScanner& words) const {
    return NodeId{words.number_in(word, "a node", 0, file_.system.slots() - 1)};
  }
  NodeId node(LineScanner& words) const { return node_in(words.next("a node"), words); }

  /// The inverse of `show(Peer)`.
  Peer peer(LineScanner& words) const {
    const std::string word = words.next("a node");
    const std::size_t prime = std::min(word.find('\''), word.size());
    const std::string suffix = word.substr(prime);
    const std::uint64_t restarts =
        suffix.find_first_not_of('\'') == std::string::npos
            ? suffix.size()
            : words.number_in(suffix.substr(1), "a number of restarts", 0, max_faults);
    return {node_in(word.substr(0, prime), words), static_cast<Incarnation>(restarts + 1)};
  }

  static Nanoseconds length(LineScanner& words) {
    return read_length(words.next("a time"), words.place());
  }

  Wait wait(LineScanner& words) const {
    Wait wait{length(words)};
    const bool drifts = words.take("clocks");
    while (wait.counted.size() < file_.system.slots())
      wait.counted.push_back(drifts ? length(words) : wait.length);
    return wait;
  }

  TraceFile::StepLine step_line(StepKind kind, LineScanner& words) {
    if (kind == StepKind::wait) return {{.kind = kind, .wait = wait(words)}};
    TraceFile::StepLine step_line{{kind}};
    if (kind == StepKind::begin) {
      step_line.step.position = static_cast<std::uint32_t>(
          words.number("the number of an initial state", 1, max_initial_states) - 1);
      step_line.initial_state = saved_initial_state(words.comment());
      return step_line;
    }
    if (is_report(kind)) {
      step_line.step.peer = peer(words);
      words.require("at", fmt::format("{} 0 at 1", verb_of(kind)));
    } else if (is_on_link(kind)) {
      step_line.step.peer = Peer{node(words)};
      words.require(LineScanner::arrow, fmt::format("{} 0->1", verb_of(kind)));
    }
    step_line.step.node = node(words);
    if (is_on_link(kind)) read_message(step_line, words);
    if (is_action(kind)) {
      step_line.action = words.next("the action's name");
      if (!words.done() && !words.next_begins(outcome_prefix))
        step_line.argument = words.next("the argument");
    }
    if (words.next_begins(outcome_prefix)) {
      step_line.step.choices = static_cast<Choices>(
          words.number_in(words.next("an outcome").substr(outcome_prefix.size()), "an outcome", 0,
                          detail::max_outcomes - 1));
    }

    const auto* const budget = std::ranges::find(budgets, kind, &Budget::kind);
    if (budget != budgets.end()) {
      const std::uint64_t allowed = budget->get(file_.system);
      if (++taken_.at(index_of(kind)) > allowed) {
        words.fail(fmt::format("this step is over the budget; put '{} {}' in the header",
                               budget->name, allowed + 1));
      }
    }
    return step_line;
  }

  static void read_message(TraceFile::StepLine& step_line, LineScanner& words) {
    std::vector<std::string> rest;
    while (!words.done() && !words.next_begins(outcome_prefix) && rest.size() < 3)
      rest.push_back(words.next("a message"));
    step_line.positioned = rest.size() >= 2 && lowered(rest[rest.size() - 2]) == "position";
    if (step_line.positioned) {
      const std::uint64_t position =
          words.number_in(rest.back(), "a position", 1, std::numeric_limits<std::uint32_t>::max());
      step_line.step.position = static_cast<std::uint32_t>(position - 1);
      rest.resize(rest.size() - 2);
    }
    if (rest.size() > 1) words.fail("only a message's name and 'position N' can follow a link");
    if (!rest.empty()) step_line.message = rest.front();
  }

  Expectation expectation(LineScanner& words) const {
    const std::vector<std::string> kinds{"inside", "waiting", "down",  "token",
                                         "link",   "field",   "fence", "violated"};
    const auto named = std::ranges::find(kinds, words.among(kinds, "something to expect"));
    Expectation expected{static_cast<Expectation::Kind>(named - kinds.begin())};
    if (expected.kind == Expectation::Kind::link) {
      expected.from = node(words);
      words.require(LineScanner::arrow, "expect link 0->1 none");
    }
    if (expected.kind == Expectation::Kind::link || expected.kind == Expectation::Kind::field)
      expected.node = node(words);
    if (expected.kind == Expectation::Kind::field) {
      expected.field = words.next("the field's name");
    } else if (words.take("none")) {
      return expected;
    }

    if (expected.kind > Expectation::Kind::token) {
      do {
        expected.words.push_back(words.next("what is expected"));
      } while (!words.done());
      return expected;
    }
    std::vector<NodeId> nodes{node(words)};
    while (!words.done()) nodes.push_back(node(words));
    std::ranges::sort(nodes);
    for (const NodeId id : nodes) expected.words.push_back(std::to_string(id.index()));
    return expected;
  }

  TraceFile file_;
  std::vector<std::string> keywords_ = keywords();
  std::vector<std::string> seen_;
  std::array<std::uint64_t, step_kinds> taken_{};
  std::size_t number_ = 0;
  Section section_ = Section::nothing;
  bool loop_is_empty_ = false;
};

/// Takes a line that ends with LF, CRLF or CR, and stops early if it is too long.
std::string next_line(std::istream& stream) {
  std::string line;
  for (char letter = 0; line.size() <= max_line_bytes && stream.get(letter); line += letter) {
    if (letter == '\r' && stream.peek() == '\n') stream.ignore();
    if (letter != '\r' && letter != '\n') continue;
    stream.clear(stream.rdstate() & ~std::ios::eofbit);
    break;
  }
  return line;
}

TraceFile parse_stream(std::istream& stream, const std::string& source) {
  TraceParser parser{source};
  for (bool first = true; stream.peek() != std::istream::traits_type::eof(); first = false) {
    const std::string line = next_line(stream);
    if (first && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))) {
      throw InputError(source + ": the file is in UTF-16; save it as UTF-8");
    }
    try {
      parser.read(first ? without_byte_order_mark(line) : line);
    } catch (const InputError& error) {
      if (!stream.eof() || !parser.begun() || parser.over()) throw;
      throw InputError(fmt::format("{} (and {})", error.what(), TraceParser::cut));
    }
  }
  if (!stream.eof()) {
    throw InputError(fmt::format("{}: cannot read it: {}; name a trace file", source,
                                 std::generic_category().message(errno)));
  }
  return parser.finish();
}

}  // namespace

TraceFile parse_trace(std::string_view text, const std::string& source) {
  std::istringstream stream{std::string{text}};
  return parse_stream(stream, source);
}

TraceFile read_trace(const std::filesystem::path& path) {
  const std::string source = printable(path.string());
  std::ifstream stream{path, std::ios::binary};
  return parse_stream(stream, source);
}

}  // namespace ringcheck

#include "checker/trace/trace_file.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>
#include <sstream>
#include <system_error>

#include "checker/trace/step_text.hpp"
#include "model/semantics/budgets.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

using Expectation = TraceFile::Expectation;

constexpr std::string_view signature = "ringcheck-trace";
constexpr std::string_view version = "1";
constexpr std::size_t max_line_bytes = std::size_t{16} << 20U;
constexpr std::string_view arrow = "->";

/// The words of one line, taken from left to right.
class Words {
 public:
  Words(std::string_view line, std::string place) : rest_(line), place_(std::move(place)) {
    skip_blanks();
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", place_, cause));
  }
  [[nodiscard]] bool done() const { return rest_.empty(); }

  std::string next(std::string_view what) {
    if (done()) fail(fmt::format("the line ends where {} should be; add it", what));
    std::string word = rest_.front() == '"' ? quoted() : bare();
    skip_blanks();
    return word;
  }
  std::string among(const std::vector<std::string>& names, std::string_view what) {
    return choose(next(what), names, place_, what);
  }
  /// Takes `keyword` if it comes next.
  bool take(std::string_view keyword) {
    Words ahead = *this;
    if (done() || lowered(ahead.next(keyword)) != keyword) return false;
    *this = std::move(ahead);
    return true;
  }
  void require(std::string_view keyword, std::string_view example) {
    if (!take(keyword)) fail(fmt::format("'{}' is missing; write it like '{}'", keyword, example));
  }
  [[nodiscard]] std::uint64_t number_in(std::string_view word, std::string_view what,
                                        std::uint64_t least, std::uint64_t most) const {
    if (const auto number = whole_number(word, least, most)) return *number;
    fail(fmt::format("'{}' is not {}; use a whole number from {} to {}", clipped(word, 60), what,
                     least, most));
  }
  std::uint64_t number(std::string_view what, std::uint64_t least, std::uint64_t most) {
    return number_in(next(what), what, least, most);
  }
  void finish() const {
    if (done()) return;
    fail(
        fmt::format("'{}' is left over; remove it, or begin a comment with #", clipped(rest_, 60)));
  }

 private:
  /// The length of the blank that the rest begins with. Pasted text brings no-break spaces.
  [[nodiscard]] std::size_t blank() const {
    if (rest_.starts_with("\xC2\xA0")) return 2;
    return rest_.starts_with(' ') || rest_.starts_with('\t') ? 1 : 0;
  }
  void skip_blanks() {
    while (blank() > 0) rest_.remove_prefix(blank());
    if (rest_.starts_with('#')) rest_ = {};
  }
  char pop() {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }
  std::string bare() {
    if (rest_.starts_with(arrow)) return {pop(), pop()};
    std::string word;
    while (!done() && blank() == 0 && rest_.front() != '#' && !rest_.starts_with(arrow)) {
      word += pop();
    }
    return word;
  }
  std::string quoted() {
    std::string word;
    for (pop(); !done();) {
      const char letter = pop();
      if (letter == '"') return word;
      word += letter == '\\' && !done() ? pop() : letter;
    }
    fail("a quotation is not closed; add the \" at its end");
  }

  std::string_view rest_;
  std::string place_;
};

class Parser {
 public:
  explicit Parser(std::string source) : file_{std::move(source)} {}

  void read(std::string_view line) {
    Words words{line, fmt::format("{}:{}", file_.source, ++number_)};
    if (line.size() > max_line_bytes) words.fail("the line is over 16 MiB; name a trace file");
    if (words.done()) return;
    if (part_ == Part::over) words.fail("there is more after 'end'; move 'end' to the last line");
    if (part_ == Part::nothing) {
      read_signature(words);
    } else {
      read_statement(words);
    }
    words.finish();
  }

  TraceFile finish() {
    if (part_ == Part::nothing) {
      throw InputError(fmt::format("{}: the file is empty; a trace begins with '{} {}'",
                                   file_.source, signature, version));
    }
    if (part_ != Part::over) throw InputError(fmt::format("{}:{}: {}", file_.source, number_, cut));
    return std::move(file_);
  }

  [[nodiscard]] bool begun() const { return part_ != Part::nothing; }
  [[nodiscard]] bool over() const { return part_ == Part::over; }

  static constexpr std::string_view cut =
      "the file stops with no 'end' line, so it may have been cut off; if it is whole, add 'end'";

 private:
  enum class Part : std::uint8_t { nothing, header, body, over };

  static std::vector<std::string> keywords() {
    std::vector<std::string> names{step_verbs.begin(), step_verbs.end()};
    names.insert(names.end(), {"settle", "loop", "expect", "end", "protocol", "nodes", "requests",
                               "reorder", "option", "violates"});
    for (const Budget& budget : budgets) names.emplace_back(budget.name);
    return names;
  }

  void read_signature(Words& words) {
    if (!words.take(signature)) {
      words.fail(fmt::format("this is not a ringcheck trace, which begins with '{} {}'", signature,
                             version));
    }
    if (const std::string found = words.next("the version"); found != version) {
      words.fail(
          fmt::format("this program reads version {} of the format, not '{}'; use the "
                      "ringcheck that wrote the file",
                      version, clipped(found, 20)));
    }
    part_ = Part::header;
  }

  void read_statement(Words& words) {
    const std::string keyword = words.among(keywords_, "a step or keyword");
    const auto* const verb = std::ranges::find(step_verbs, keyword);
    if (verb == step_verbs.end() && keyword != "settle" && keyword != "loop" &&
        keyword != "expect" && keyword != "end") {
      return read_header(keyword, words);
    }
    if (part_ == Part::header) close_header(words);
    if (keyword == "end") {
      if (loop_is_empty_) words.fail("the loop has no step; add some, or remove 'loop'");
      part_ = Part::over;
    } else if (keyword == "loop") {
      once(keyword, words);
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
          {number_, move(static_cast<StepKind>(verb - step_verbs.begin()), words)});
    }
  }

  void once(const std::string& keyword, const Words& words) {
    if (std::ranges::count(seen_, keyword) > 0) {
      words.fail(fmt::format("'{}' is given twice; remove one", clipped(keyword, 60)));
    }
    if (seen_.size() > 1000) words.fail("the header has over 1,000 lines; remove some");
    seen_.push_back(keyword);
  }

  void read_header(const std::string& keyword, Words& words) {
    if (part_ != Part::header) {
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
    } else if (keyword != "requests") {
      const Budget& budget = *std::ranges::find(budgets, keyword, &Budget::name);
      budget.set(system, words.number("a number of " + keyword, 0, budget.most));
    } else if (!words.take("unlimited")) {
      system.requests =
          static_cast<unsigned>(words.number("a number of requests", 0, max_requests));
    }
    once(key, words);
  }

  void close_header(const Words& words) {
    for (const std::string_view keyword : {"protocol", "nodes"}) {
      if (std::ranges::count(seen_, keyword) > 0) continue;
      words.fail(fmt::format("the header has no '{}' line; add one above this line", keyword));
    }
    if (const auto reason = why_senseless(file_.system)) words.fail("in the header, " + *reason);
    part_ = Part::body;
  }

  [[nodiscard]] NodeId node_in(std::string_view word, const Words& words) const {
    return NodeId{words.number_in(word, "a node", 0, file_.system.slots() - 1)};
  }
  NodeId node(Words& words) const { return node_in(words.next("a node"), words); }

  /// The inverse of `show(Peer)`.
  Peer life(Words& words) const {
    const std::string word = words.next("a node");
    const std::size_t prime = std::min(word.find('\''), word.size());
    const std::string suffix = word.substr(prime);
    const std::uint64_t restarts =
        suffix.find_first_not_of('\'') == std::string::npos
            ? suffix.size()
            : words.number_in(suffix.substr(1), "a number of restarts", 0, max_faults);
    return {node_in(word.substr(0, prime), words), static_cast<Incarnation>(restarts + 1)};
  }

  TraceFile::Move move(StepKind kind, Words& words) {
    TraceFile::Move move{{kind}};
    if (kind == StepKind::notice || kind == StepKind::suspect) {
      move.step.peer = life(words);
      words.require("at", fmt::format("{} 0 at 1", verb_of(kind)));
    } else if (is_on_link(kind)) {
      move.step.peer = Peer{node(words)};
      words.require(arrow, fmt::format("{} 0->1", verb_of(kind)));
    }
    move.step.node = node(words);
    if (is_on_link(kind)) read_message(move, words);

    const auto* const budget = std::ranges::find(budgets, kind, &Budget::kind);
    if (budget != budgets.end()) {
      const std::uint64_t allowed = budget->get(file_.system);
      if (++taken_.at(index_of(kind)) > allowed) {
        words.fail(fmt::format("this step is over the budget; put '{} {}' in the header",
                               budget->name, allowed + 1));
      }
    }
    return move;
  }

  static void read_message(TraceFile::Move& move, Words& words) {
    std::vector<std::string> rest;
    while (!words.done() && rest.size() < 3) rest.push_back(words.next("a message"));
    move.positioned = rest.size() >= 2 && lowered(rest[rest.size() - 2]) == "position";
    if (move.positioned) {
      const std::uint64_t position =
          words.number_in(rest.back(), "a position", 1, std::numeric_limits<std::uint32_t>::max());
      move.step.position = static_cast<std::uint32_t>(position - 1);
      rest.resize(rest.size() - 2);
    }
    if (rest.size() > 1) words.fail("only a message's name and 'position N' can follow a link");
    if (!rest.empty()) move.message = rest.front();
  }

  Expectation expectation(Words& words) const {
    using Kind = Expectation::Kind;
    const std::vector<std::string> kinds{"inside", "waiting", "down",  "token",
                                         "link",   "field",   "fence", "violated"};
    const auto named = std::ranges::find(kinds, words.among(kinds, "something to expect"));
    Expectation expected{static_cast<Kind>(named - kinds.begin())};
    if (expected.kind == Kind::link) {
      expected.from = node(words);
      words.require(arrow, "expect link 0->1 none");
    }
    if (expected.kind == Kind::link || expected.kind == Kind::field) expected.node = node(words);
    if (expected.kind == Kind::field) {
      expected.field = words.next("the field's name");
    } else if (words.take("none")) {
      return expected;
    }

    if (expected.kind > Kind::token) {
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
  Part part_ = Part::nothing;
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
  Parser parser{source};
  for (bool first = true; stream.peek() != std::istream::traits_type::eof(); first = false) {
    std::string line = next_line(stream);
    if (first && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))) {
      throw InputError(source + ": the file is in UTF-16; save it as UTF-8");
    }
    if (first && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    try {
      parser.read(line);
    } catch (const InputError& error) {
      if (!stream.eof() || !parser.begun() || parser.over()) throw;
      throw InputError(fmt::format("{} (and {})", error.what(), Parser::cut));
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

std::string trace_text(const AnnotatedTrace& annotated, const std::vector<Setting>& settings) {
  const System& system = annotated.trace.system;
  std::string text = fmt::format("{} {}\nprotocol {}\nnodes {}\n", signature, version,
                                 word_for(annotated.protocol), system.nodes);
  if (system.requests) text += fmt::format("requests {}\n", *system.requests);
  for (const Budget& budget : budgets) {
    if (budget.get(system) > 0) text += fmt::format("{} {}\n", budget.name, budget.get(system));
  }
  if (system.reorder) text += "reorder\n";
  for (const Setting& setting : settings) {
    text += fmt::format("option {} {}\n", word_for(setting.name), word_for(setting.value));
  }
  for (const Violation& violation : annotated.violations) {
    text += fmt::format("violates {}  # {}\n", word_for(violation.property),
                        printable(violation.detail));
  }
  text += '\n';
  for (std::size_t index = 0; index < annotated.steps.size(); ++index) {
    const AnnotatedStep& current = annotated.steps[index];
    std::vector<std::string> remarks;
    if (!current.time.empty()) remarks.push_back(current.time);
    if (current.enters) remarks.push_back(fmt::format("{} enters", current.step.node.index()));
    if (index == annotated.trace.loop_start) text += "loop\n";
    text +=
        remarks.empty() ? current.line : fmt::format("{:<26}  # {}", current.line, listed(remarks));
    text += '\n';
  }
  return text + "end\n";
}

}  // namespace ringcheck

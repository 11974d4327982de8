#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include <fstream>
#include <mutex>
#include <sstream>

#include "checker/check/strategy.hpp"
#include "checker/cli/commands.hpp"
#include "checker/cli/plan.hpp"
#include "checker/cli/progress_line.hpp"
#include "checker/cli/shell_words.hpp"
#include "checker/platform/machine.hpp"
#include "checker/platform/ranks.hpp"
#include "checker/platform/watchdog.hpp"
#include "checker/report/json.hpp"
#include "checker/report/junit.hpp"
#include "checker/report/page/page.hpp"
#include "checker/report/text.hpp"
#include "model/support/files.hpp"
#include "model/support/interrupts.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

class Session {
 public:
  Session(const Program& program, const Flags& flags, const Console& console, Ranks& ranks)
      : program_(program),
        flags_(flags),
        console_(console),
        ranks_(ranks),
        deadline_(flags.timeout ? std::optional{Clock::now() + *flags.timeout} : std::nullopt),
        watchdog_(program.name, {deadline_, Interrupts::flag(), max_memory()}),
        plan_(plan_of(program, flags)),
        notes_(plan_.choices) {
    const bool reduced = flags.engine == EngineChoice::reduced;
    if ((reduced || flags.engine == EngineChoice::symbolic) && ranks.size() > 1) {
      throw InputError(fmt::format("--engine {} runs in one process; start it without mpirun",
                                   reduced ? "reduced" : "symbolic"));
    }
  }

  [[nodiscard]] Report report(Status status) const {
    Report report{static_cast<int>(status)};
    const auto text_of = [&](std::size_t index, const std::optional<Trace>& trace) {
      return trace ? trace_text(annotate(*protocols()[index], *trace), plan_.options.all) : "";
    };
    for (std::size_t index = 0; index < checks_.size(); ++index) {
      for (const PropertyResult& it : checks_[index].properties)
        report.verdicts[it.name] = {std::string{name_of(it.verdict)}, it.note,
                                    text_of(index, it.trace ? it.trace : it.witness)};
    }
    return report;
  }

  Status run() {
    {
      const Interrupts interrupts;
      for (const Plan::Subject& subject : plan_.subjects) {
        checks_.push_back(check_one(subject));
        checks_.back().options = plan_.options.chosen;
      }
    }
    if (!speaks()) return Status::passed;
    require_named_properties();
    note_early_stop();
    const Status status = overall_status();
    write_files(status);
    print(status);
    // The results are out by now, so a full disk loses none of them.
    if (!failures_.empty()) throw InputError(listed(failures_, "\n"));
    return status;
  }

 private:
  /// The other ranks only help with the search.
  [[nodiscard]] bool speaks() const { return ranks_.rank() == 0; }
  [[nodiscard]] bool simulating() const { return flags_.command == Flags::Command::simulate; }
  [[nodiscard]] std::uint64_t seed() const { return flags_.seed.value_or(Simulator{}.seed); }
  [[nodiscard]] unsigned threads() const { return flags_.threads.value_or(ranks_.cores()); }

  [[nodiscard]] std::vector<const ProtocolDescriptor*> protocols() const {
    std::vector<const ProtocolDescriptor*> all;
    all.reserve(plan_.subjects.size());
    for (const Plan::Subject& subject : plan_.subjects) all.push_back(&subject.model.descriptor());
    return all;
  }

  /// An equal share of the time that is left, so that one protocol cannot use up the others'.
  [[nodiscard]] std::optional<Clock::time_point> next_deadline() const {
    if (!deadline_) return std::nullopt;
    const Clock::time_point now = Clock::now();
    return now + (*deadline_ - now) / static_cast<int>(plan_.subjects.size() - checks_.size());
  }

  [[nodiscard]] std::uint64_t max_memory() const {
    return flags_.max_memory.value_or(default_max_memory() / ranks_.on_this_machine());
  }

  [[nodiscard]] Check check_one(const Plan::Subject& subject) const {
    const Task task{subject.system,
                    subject.prefix,
                    flags_.depth,
                    plan_.properties,
                    {next_deadline(), Interrupts::flag(), max_memory()}};
    std::ostream nowhere{nullptr};
    ProgressLine line{speaks() ? console_ : Console{nowhere, nowhere}, subject.model.name()};
    if (simulating()) return check_samples(subject.model.descriptor(), task, simulator(line));
    return check(subject.model.descriptor(), task, options(subject, line));
  }

  /// The model's engine gives way to whatever asks for another.
  [[nodiscard]] EngineChoice engine_for(const Plan::Subject& subject) const {
    const std::string& own = subject.model.descriptor().defaults.engine;
    if (own.empty() || flags_.engine != EngineChoice::as_needed || flags_.depth_given ||
        flags_.emit_smt || ranks_.size() > 1)
      return flags_.engine;
    return engine_named(own, "the model's defaults()");
  }

  [[nodiscard]] CheckOptions options(const Plan::Subject& subject, ProgressLine& line) const {
    const auto show = [&line](const char* unit) {
      return [&line, unit](std::uint64_t count) {
        line.update([&] { return count_of(count, unit); });
      };
    };
    return {.choice = engine_for(subject),
            .depth_is_given = flags_.depth_given,
            .requests_are_open = !flags_.requests_given,
            .explorer = explorer(line),
            .symbolic = {show("diagram node")},
            .reduced = {show("reduced state")},
            .zones = {show("zone")},
            .solver = flags_.solver && speaks() ? std::optional{SolverEngine{flags_.emit_smt}}
                                                : std::nullopt,
            .solver_deadline = deadline_};
  }

  [[nodiscard]] Explorer explorer(ProgressLine& line) const {
    const auto show = [&line](const SearchProgress& progress) {
      line.update([&] {
        return fmt::format("depth {}, {}", progress.depth, count_of(progress.states, "state"));
      });
    };
    return {threads(), &ranks_, show};
  }

  [[nodiscard]] Simulator simulator(ProgressLine& line) const {
    const auto show = [&line](const SimulationProgress& progress) {
      line.update([&] {
        return fmt::format("{}%, {}, {}", progress.percent, count_of(progress.runs, "run"),
                           count_of(progress.steps, "step"));
      });
    };
    return {flags_.steps, seed(), threads(), flags_.keeps_going, show};
  }

  void note_early_stop() {
    const auto stopped_early = [](const Check& it) {
      return it.sampling && it.sampling->ending == Ending::violation;
    };
    if (std::ranges::any_of(checks_, stopped_early))
      notes_.emplace_back("Stopped at the first violation. Give --keep-going to look for others.");
  }

  /// A property that is named has to apply to at least one of the protocols.
  void require_named_properties() {
    for (const std::string& name : plan_.properties) {
      const auto has_verdict = [&](const Check& it) {
        return std::ranges::count(it.properties, name, &PropertyResult::name) > 0;
      };
      if (std::ranges::any_of(checks_, has_verdict)) continue;
      for (Check& done : checks_) {
        done.inconclusive = true;
        done.warnings.push_back(
            fmt::format("--property names {}, but it applies to no protocol.", name));
      }
    }
  }

  [[nodiscard]] Status overall_status() const {
    for (const Status status : {Status::violated, Status::inconclusive}) {
      if (std::ranges::count(checks_, status, &Check::status) > 0) return status;
    }
    return Status::passed;
  }

  bool write(const fs::path& path, std::string_view content) {
    try {
      write_output(path, content);
      written_.push_back(path);
      return true;
    } catch (const InputError& error) {
      failures_.emplace_back(error.what());
      return false;
    }
  }

  /// Whether saving `text` there would destroy what the user may want to keep.
  [[nodiscard]] bool taken(const fs::path& path, const std::string& text) const {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) || is_stream(path)) return false;
    if (std::ranges::count(written_, path) > 0) return true;
    if (flags_.input && fs::equivalent(path, *flags_.input, ignored)) return true;
    if (flags_.trace || !simulating()) return false;
    std::ostringstream present;
    present << std::ifstream{path, std::ios::binary}.rdbuf();
    return present.view() != text;
  }

  [[nodiscard]] fs::path trace_path(const AnnotatedTrace& annotated) const {
    std::string stem = fmt::format("{}-seed-{}", annotated.protocol, seed());
    std::ranges::replace_if(stem, [](unsigned char it) { return std::isalnum(it) == 0; }, '-');
    if (stem.starts_with('-')) stem.insert(0, "protocol");
    return flags_.trace.value_or(stem + ".trace");
  }

  /// `first`, or else that with .2, .3 and so on before its extension.
  [[nodiscard]] fs::path free_path(const fs::path& first, const std::string& text) const {
    fs::path path = first;
    for (int number = 2; taken(path, text); ++number) {
      path = first;
      path.replace_extension(fmt::format(".{}{}", number, first.extension().string()));
    }
    return path;
  }

  void write_files(Status status) {
    if (flags_.trace || simulating()) write_traces();
    if (flags_.trace && saved_.empty()) {
      notes_.push_back(fmt::format("There is no counterexample, so {} was not written.",
                                   flags_.trace->string()));
    }
    if (flags_.witness) write_witnesses(*flags_.witness);
    if (flags_.html) {
      wrote_page_ = write(*flags_.html, html_page(checks_, protocols(),
                                                  {flags_.command_line, plan_.options.all, notes_,
                                                   verdicts_text(checks_, notes_, status)}));
    }
    if (flags_.junit) write(*flags_.junit, junit_report(checks_));
  }

  void write_traces() {
    for (const Check& done : checks_) {
      for (const AnnotatedTrace& annotated : done.annotated_traces) {
        const std::string text = trace_text(annotated, plan_.options.all);
        const fs::path path = free_path(trace_path(annotated), text);
        saved_.push_back(write(path, text) ? path.string() : "");
      }
    }
  }

  void write_witnesses(const fs::path& first) {
    bool any = false;
    for (std::size_t index = 0; index < checks_.size(); ++index) {
      for (const PropertyResult& result : checks_[index].all_results()) {
        if (!result.witness) continue;
        any = true;
        const std::string text =
            trace_text(annotate(*protocols()[index], *result.witness), plan_.options.all);
        if (const fs::path path = free_path(first, text); write(path, text))
          notes_.push_back(fmt::format("Saved a run that reaches {}. To see it: {} replay {}",
                                       result.name, program_.name, shell_path(path.string())));
      }
    }
    if (!any)
      notes_.push_back(fmt::format("No search has a run to a 'reachable', so {} was not written.",
                                   first.string()));
  }

  void print(Status status) const {
    if (flags_.format == Flags::Format::json) {
      console_.out << json_report(checks_, protocols(),
                                  {status, plan_.options.all, notes_, saved_});
      return;
    }
    // The annotated traces come first, so that the verdicts are what stays on the screen.
    std::size_t index = 0;
    for (const Check& done : checks_) {
      for (const AnnotatedTrace& annotated : done.annotated_traces) {
        console_.out << diagram_text(annotated);
        if (index < saved_.size() && !saved_[index].empty() && !is_stream(saved_[index])) {
          console_.out << fmt::format("Saved. To see it again: {} replay {}\n", program_.name,
                                      shell_path(saved_[index]));
        }
        console_.out << '\n';
        ++index;
      }
    }
    console_.out << verdicts_text(checks_, notes_, status);
    if (flags_.html && wrote_page_ && !is_stream(*flags_.html)) {
      console_.out << fmt::format("Wrote the page {}; open it in a browser.\n",
                                  shell_path(flags_.html->string()));
    }
  }

  const Program& program_;
  const Flags& flags_;
  const Console& console_;
  Ranks& ranks_;
  std::optional<Clock::time_point> deadline_;
  Watchdog watchdog_;  ///< Planning and reporting run handlers too.
  Plan plan_;
  std::vector<Check> checks_;
  std::vector<std::string> notes_;
  std::vector<std::string>
      saved_;  ///< By annotated trace: its file, or nothing if the write failed.
  std::vector<fs::path> written_;
  std::vector<std::string> failures_;
  bool wrote_page_ = false;
};

}  // namespace

Report check_model(const AnyModel& model, const std::vector<std::string>& arguments) {
  const Program program{model.name(),
                        {{model.name(), "", [&](const OptionValues&) { return model; }}}};
  std::vector<const char*> words{program.name.c_str()};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  const Flags flags = parse_flags(program, words);
  if (flags.help ||
      (flags.command != Flags::Command::check && flags.command != Flags::Command::simulate))
    throw InputError(
        "check_model() only checks or simulates; checker_main() has the other commands");
  static std::mutex one_at_a_time;  // A check takes over the process's signals.
  const std::scoped_lock lock{one_at_a_time};
  std::ostringstream out;
  std::ostream nowhere{nullptr};
  const Console console{out, nowhere};
  Ranks alone;
  Session session{program, flags, console, alone};
  Report report = session.report(session.run());
  report.text = terminal_safe(out.str());
  return report;
}

Status check_command(const Program& program, const Flags& flags, const Console& console) {
  const std::unique_ptr<Ranks> ranks =
      flags.command == Flags::Command::simulate ? std::make_unique<Ranks>() : join_ranks();
  return Session{program, flags, console, *ranks}.run();
}

}  // namespace ringcheck

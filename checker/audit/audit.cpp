#include "checker/audit/audit.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

#include "checker/audit/clock_check.hpp"
#include "checker/audit/conformance.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"
#include "properties/mutex/built_in.hpp"

namespace ringcheck::audit {
namespace {

constexpr const char* no_order = "the entries have no one order while mutual exclusion is in doubt";
constexpr const char* no_start = "rotation has deleted the start of the run";

/// The first holding that some causal schedule lets the next one overlap. Comparing neighbours is
/// enough: if each holding of a lock ends before the next begins, no two overlap.
std::optional<std::size_t> first_overlapped(const Logs& logs, const CausalOrder& order) {
  for (std::size_t next = 1; next < order.holdings.size(); ++next) {
    const Holding* const before = holding_before(logs, order, next);
    const EventId enter = order.holdings[next].enter;
    if (before != nullptr &&
        logs.life_of(before->leave).generation == logs.life_of(enter).generation &&
        !leads_to(logs, order, before->leave, enter)) {
      return next - 1;
    }
  }
  return std::nullopt;
}

class Auditor {
 public:
  Auditor(const Logs& logs, const ProtocolDescriptor* protocol)
      : logs_(logs), order_(causal_order_of(logs)), protocol_(protocol) {
    audit_.check.protocol = logs.protocol;
    audit_.check.system.nodes = logs.nodes.size();
    for (const LogEvent& event : logs.events) {
      if (event.kind != EventKind::implied_end) ++audit_.events;
      if (event.kind == EventKind::enter) ++audit_.entries;
    }
  }

  Audit run() && {
    std::optional<Conformance> replayed;
    if (protocol_ != nullptr && logs_.truncated.empty()) {
      replayed = check_against_protocol(logs_, order_, *protocol_);
    }
    check_exclusion();
    check_overtaking(replayed);
    check_fences();
    check_conformance(replayed);
    if (order_.false_down) record_violation(failure_detector, *order_.false_down);
    if (auto warning = generations_overlap(logs_)) audit_.check.warnings.push_back(*warning);
    if (!logs_.truncated.empty()) {
      audit_.check.warnings.push_back(fmt::format(
          "Rotation has deleted the start of {}. The verdicts cover {} of the {} entries "
          "that are left.",
          count_of(logs_.truncated.size(), "log"), with_commas(order_.holdings.size()),
          with_commas(audit_.entries)));
    }
    if (logs_.repeated_lines > 0) {
      audit_.check.warnings.push_back(
          fmt::format("Left out {} that repeated the line before, time and all. The first is {}.",
                      count_of(logs_.repeated_lines, "line"), logs_.first_repeated));
    }
    return std::move(audit_);
  }

 private:
  /// If a part of the logs is missing, a violation may be in it, so every verdict is `unknown`.
  PropertyResult& record(std::string_view name, Verdict verdict, std::string note) {
    PropertyResult result{std::string{name}, EngineId::replay,
                          order_.gap ? Verdict::unknown : verdict,
                          order_.gap.value_or(std::move(note))};
    if (result.verdict == Verdict::holds_on_samples) result.traces = 1;
    return audit_.check.properties.emplace_back(std::move(result));
  }

  PropertyResult& record_violation(std::string_view name, const Finding& finding) {
    audit_.excerpts.push_back(excerpt_of(logs_, order_, name, finding));
    return record(name, Verdict::violated, finding.detail);
  }

  void leave_out(std::string_view name, std::string reason) {
    audit_.check.not_checked.push_back({std::string{name}, std::move(reason)});
  }

  [[nodiscard]] std::size_t node_of(EventId event) const {
    return logs_.events[event].node.index();
  }

  void check_exclusion() {
    const std::string_view name = property::mutual_exclusion;
    const std::vector<Holding>& holdings = order_.holdings;
    const std::optional<std::size_t> overlapped = first_overlapped(logs_, order_);
    ordered_ = !overlapped;
    const auto changes_hands = [&](std::size_t index) {
      const Holding* const before = holding_before(logs_, order_, index);
      return before != nullptr && node_of(before->enter) != node_of(holdings[index].enter);
    };
    if (overlapped) {
      record_overlap(holdings[*overlapped], holdings[*overlapped + 1]);
    } else if (std::ranges::any_of(std::views::iota(std::size_t{0}, holdings.size()),
                                   changes_hands)) {
      record(name, Verdict::holds_on_samples, "in every causal schedule of this run");
    } else if (holdings.size() < audit_.entries) {
      record(name, Verdict::unknown, no_start);
    } else if (holdings.empty() || order_.gap) {
      record(name, Verdict::not_exercised, "nobody entered");
    } else {
      leave_out(name, logs_.events[holdings.back().enter].named ? "no lock changed hands"
                                                                : "only one node entered");
    }
    list_lost_holdings(overlapped ? *overlapped + 1 : holdings.size());
  }

  void record_overlap(const Holding& first, const Holding& second) {
    const Finding overlap = overlap_of(first, second.enter);
    if (first.early || second.early) {
      record(property::mutual_exclusion, Verdict::unknown,
             overlap.detail + "; a deleted line could order them only if the nodes' clocks differ");
    } else {
      record_violation(property::mutual_exclusion, overlap);
    }
  }

  [[nodiscard]] Finding overlap_of(const Holding& first, EventId second) const {
    const std::string why =
        logs_.events[first.leave].kind == EventKind::release
            ? fmt::format("nothing makes the release at {} come first", logs_.place(first.leave))
            : fmt::format("node {} never releases and has not been declared down",
                          node_of(first.enter));
    return {fmt::format("node {} enters{} at {} and node {} at {}, but {}", node_of(first.enter),
                        name_text(logs_.events[second]), logs_.place(first.enter), node_of(second),
                        logs_.place(second), why),
            {first.enter, second},
            {first.leave}};
  }

  /// Among the first `ordered` holdings, which are known not to overlap.
  void list_lost_holdings(std::size_t ordered) {
    for (std::size_t next = 0; next < ordered; ++next) {
      const Holding* const before = holding_before(logs_, order_, next);
      if (before == nullptr) continue;
      const LogEvent& last = logs_.events[before->leave];
      if (last.kind == EventKind::release) continue;
      audit_.lost_holdings.push_back({last.node, last.kind == EventKind::end,
                                      logs_.place(before->enter), logs_.place(before->leave),
                                      logs_.place(order_.holdings[next].enter)});
    }
  }

  void check_fences() {
    const std::string_view name = property::fence_order;
    std::size_t fenced = 0;
    bool compared = false;
    for (std::size_t index = 0; index < order_.holdings.size(); ++index) {
      const EventId enter = order_.holdings[index].enter;
      const std::optional<std::uint64_t>& fence = logs_.events[enter].fence;
      if (fence) ++fenced;
      const Holding* const before = holding_before(logs_, order_, index);
      if (before == nullptr || !logs_.events[before->enter].fence) continue;
      compared = true;
      const std::uint64_t earlier = logs_.events[before->enter].fence.value();
      const bool order_in_doubt = !ordered_ && (before->early || order_.holdings[index].early);
      if (fence > earlier || order_in_doubt || logs_.events[enter].deleted) continue;
      record_violation(name, {fmt::format("node {} enters{} with {} at {}, after fence {} at {}",
                                          node_of(enter), name_text(logs_.events[enter]),
                                          fence ? fmt::format("fence {}", *fence) : "no fence",
                                          logs_.place(enter), earlier, logs_.place(before->enter)),
                              {before->enter, enter}});
      return;
    }
    if (!compared && !order_.gap) {
      leave_out(name, "no lock has two entries with a fence");
    } else if (!ordered_) {
      record(name, Verdict::unknown, no_order);
    } else {
      record(name, Verdict::holds_on_samples, "over " + count_of(fenced, "fence"));
    }
  }

  void check_overtaking(const std::optional<Conformance>& replayed) {
    const std::string_view name = property::bounded_overtaking;
    if (!logs_.truncated.empty()) return leave_out(name, no_start);
    std::optional<OvertakingCounter> count = replayed ? replayed->overtaking : std::nullopt;
    const bool cut_short = count && replayed->divergence;
    if (!count && logs_.overtaking) count = count_from_requests(logs_, order_, *logs_.overtaking);
    if (!count) return leave_out(name, "no bound is claimed");

    if (count->finding()) {
      record_violation(name, *count->finding());
    } else if (cut_short || !ordered_ || order_.gap) {
      record(name, Verdict::unknown,
             cut_short ? "the replay that counts it stopped early" : no_order);
      return;
    } else if (count->worst() == 0) {
      return leave_out(name, "nobody entered while another's registered request waited");
    } else {
      record(name, Verdict::holds_on_samples, "with each entry put off for as long as possible");
    }
    audit_.check.properties.back().worst = count->worst();
    audit_.check.properties.back().bound = count->bound();
  }

  void check_conformance(const std::optional<Conformance>& replayed) {
    if (!logs_.truncated.empty()) {
      leave_out(conformance, no_start);
    } else if (!replayed) {
      leave_out(conformance, "this program has no protocol of that name");
    } else if (replayed->divergence) {
      record_violation(conformance, *replayed->divergence);
    } else if (replayed->inputs == 0) {
      record(conformance, Verdict::not_exercised, "no handler ran");
    } else {
      record(conformance, Verdict::holds_on_samples, "over " + count_of(replayed->inputs, "input"));
    }
  }

  const Logs& logs_;
  CausalOrder order_;
  const ProtocolDescriptor* protocol_;
  /// Every causal schedule has the entries in the order of `order_.holdings`.
  bool ordered_ = false;
  Audit audit_;
};

/// A violation stands, but nothing else can be said of logs that may be incomplete.
void withhold_pass(const UnreadPart& part, Check& check) {
  check.inconclusive = true;
  check.warnings.push_back(part.text());
  for (PropertyResult& result : check.properties) {
    if (result.verdict == Verdict::violated || result.verdict == Verdict::unknown) continue;
    result = {result.name, result.engine, Verdict::unknown, part.place + " was not read"};
  }
}

Audit audit_files(const LogFiles& files, const std::vector<AnyModel>& known) {
  const Logs logs = read_logs(files);
  const auto model = std::ranges::find(known, logs.protocol, &AnyModel::name);
  Audit audit = Auditor{logs, model == known.end() ? nullptr : &model->descriptor()}.run();
  for (const auto* unread : {&files.unread, &logs.unread}) {
    for (const UnreadPart& part : *unread) withhold_pass(part, audit.check);
  }
  if (audit.check.properties.empty() && !audit.check.inconclusive) {
    audit.check.inconclusive = true;
    audit.check.warnings.emplace_back(
        "These logs show nothing about the lock. Audit a run in which it changes hands.");
  }
  return audit;
}

}  // namespace

Audit audit_logs(const std::filesystem::path& folder, const std::vector<AnyModel>& known) {
  const auto start = std::chrono::steady_clock::now();
  const LogFiles files = find_log_files(folder);
  Audit audit;
  try {
    if (files.logs.empty()) {
      throw InputError(
          printable(folder.string()) +
          ": no logs to audit: it has no *.jsonl files; name the folder that --log-dir named");
    }
    audit = audit_files(files, known);
  } catch (const InputError& error) {
    // A part that is missing may be the real cause.
    std::string message = error.what();
    if (files.gap) message += "\nBesides, " + printable(*files.gap) + '.';
    for (const UnreadPart& part : files.unread) message += '\n' + part.text();
    throw InputError(message);
  }
  audit.check.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return audit;
}

}  // namespace ringcheck::audit

#include "impl/commands/ask/status_command.hpp"

#include <fmt/format.h>
#include <thread>
#include <tuple>

#include "impl/commands/system/signals.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

using runtime::MemberLink;
using runtime::NameStatus;
using runtime::Unavailable;

constexpr std::chrono::milliseconds watch_period{250};

runtime::Line answer_to(MemberLink& link, runtime::RequestId id, runtime::Time deadline) {
  if (std::optional<runtime::Line> line = link.await(id, deadline)) return std::move(*line);
  throw Unavailable(fmt::format(
      "{}: {}", link.place,
      link.channel.open() ? "the member does not answer; is it paused?" : link.channel.failure()));
}

void print_report(std::string_view report) {
  if (std::fputs(terminal_safe(report).c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw InputError("cannot write to standard output; is the disk full?");
  }
}

/// The exit status of `status NAME`.
int code_of(const NameStatus& status) { return status.holder ? 0 : status.doubt.empty() ? 1 : 2; }

[[noreturn]] void watch_holder(runtime::MemberDialer& dialer, const std::string& name,
                               StatusFormat format) {
  exit_on_signals_as_init();
  std::optional<MemberLink> link;
  std::optional<std::tuple<int, std::uint64_t, bool>> shown;
  for (;; std::this_thread::sleep_for(watch_period)) {
    NameStatus status;
    try {
      if (!link) link = dialer.dial(runtime::lease_time() + answer_limit);
      status = ask_holder(*link, name);
    } catch (const Unavailable& error) {
      status.doubt = error.what();
    }
    // Another connection may know more, so the first doubt of an old one is not shown.
    if (code_of(status) == 2 && link) {
      const bool is_old = link->last_request > 1;
      link.reset();
      if (is_old) continue;
    }
    const auto holder = status.holder.value_or(NameStatus::Holder{});
    const std::tuple state{code_of(status), holder.fence, holder.kept_for.count() > 0};
    if (std::exchange(shown, state) != state)
      print_report(holder_report(name, status, format) + '\n');
  }
}

}  // namespace

StatusAnswer ask_status(MemberLink& link, const std::string& format) {
  link.has_alternative =
      false;  // It is this member's view that is wanted, even if it cannot serve.
  const runtime::RequestId id = link.next_request();
  const runtime::Time deadline = runtime::lease_time() + answer_limit;
  link.channel.send(runtime::line_of("status", id, format));
  for (std::string report;;) {
    const runtime::Line line = answer_to(link, id, deadline);
    if (line.word() != "report") return {line.text(2) == "1", line.text(3), report};
    report += line.text(2) + '\n';
  }
}

NameStatus ask_holder(MemberLink& link, const std::string& name) {
  const runtime::RequestId id = link.next_request();
  link.channel.send(runtime::line_of("who", id, name));
  const runtime::Line line = answer_to(link, id, runtime::lease_time() + answer_limit);
  if (line.word() != "holder") return {.doubt = printable(line.text(2))};
  return {NameStatus::Holder{NodeId{line.number(8, max_nodes - 1)},
                             line.number(2),
                             line.time(5),
                             line.time(6),
                             {line.text(3), line.text(4), line.text(7)}}};
}

// A collector keeps its old metrics unless the command succeeds, so an outage is no failure there.
int print_status(const StatusPlan& plan) {
  const StatusFormat format = status_format_named(plan.format).value();
  if (const std::string fault = plan.name ? runtime::fault_of_name(*plan.name) : "";
      !fault.empty()) {
    throw InputError(fault);
  }
  runtime::MemberDialer dialer{plan.members};
  if (plan.watches) watch_holder(dialer, plan.name.value(), format);
  try {
    MemberLink link = dialer.dial(runtime::lease_time() + answer_limit);
    if (plan.name) {
      const NameStatus status = ask_holder(link, *plan.name);
      print_report(holder_report(*plan.name, status, format) + '\n');
      return code_of(status);
    }
    const StatusAnswer answer = ask_status(link, plan.format);
    print_report(answer.report);
    return answer.healthy || format == StatusFormat::prometheus ? 0 : 1;
  } catch (const Unavailable& error) {
    if (format != StatusFormat::prometheus) throw;
    print_report(fmt::format("# {}\n{}\n", printable(error.what()), metrics_of_absent_member()));
    return 0;
  }
}

}  // namespace ringcheck::run

#include "impl/commands/serve/inquiries.hpp"

#include <algorithm>
#include <sstream>

#include "impl/commands/serve/health.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

/// Each member goes through all its claims for each name, so these two bound the cost to them. The
/// last client of a round gets all its questions in.
constexpr std::size_t names_in_round = 32;
constexpr std::chrono::milliseconds round_period{10};

std::string answer_about_name(const Inquiry& inquiry, const runtime::NameStatus& status) {
  using runtime::line_of;
  const auto& holder = status.holder;
  if (!holder && !status.doubt.empty())
    return line_of("later", inquiry.id, printable(status.doubt));
  // The lock may be changing hands. But where the whole ring answers, nothing else keeps the
  // earlier request waiting.
  if (inquiry.kind == Inquiry::Kind::whether_held) return line_of("held", inquiry.id);
  if (!holder) return line_of("free", inquiry.id);
  const auto& [host, process, value] = holder->claimant;
  return line_of("holder", inquiry.id, holder->fence, host, process, holder->age, holder->kept_for,
                 value, holder->node.index());
}

std::vector<std::string> answer_with_status(const Inquiry& inquiry, const LockStatus& status) {
  std::vector<std::string> lines;
  std::istringstream report{status_report(status, inquiry.format)};
  for (std::string text; std::getline(report, text);) {
    lines.push_back(runtime::line_of("report", inquiry.id, text));
  }
  lines.push_back(runtime::line_of("status", inquiry.id, is_healthy(status) ? "1" : "0",
                                   printable(status.problem)));
  return lines;
}

void answer_round(runtime::LockRuntime& lock, std::vector<Inquiry>& round,
                  const std::vector<std::string>& names, const std::string& problem) {
  const auto holders = names.empty() ? std::vector<runtime::NameStatus>{} : lock.status_of(names);
  std::optional<LockStatus> status;
  for (Inquiry& inquiry : round) {
    if (inquiry.kind == Inquiry::Kind::survey) {
      inquiry.asked_at = lease_time();
      inquiry.kept = lock.kept_by_others();
      continue;
    }
    if (inquiry.kind != Inquiry::Kind::status) {
      const auto place = std::ranges::find(names, inquiry.name) - names.begin();
      inquiry.answer = {answer_about_name(inquiry, holders[static_cast<std::size_t>(place)])};
      continue;
    }
    if (!status) status = probe_cluster(lock);
    if (!problem.empty()) status->problem = problem;
    inquiry.answer = answer_with_status(inquiry, *status);
  }
}

}  // namespace

void Inquiries::add(Inquiry inquiry) {
  std::vector<Inquiry>& asked = waiting_[inquiry.client];
  const bool goes_first = inquiry.kind == Inquiry::Kind::survey;
  if (asked.empty()) turns_.insert(goes_first ? turns_.begin() : turns_.end(), inquiry.client);
  asked.push_back(std::move(inquiry));
}

void Inquiries::start_round(const std::string& problem) {
  if (!can_start()) return;
  std::vector<Inquiry> round;
  std::vector<std::string> names;
  for (; !turns_.empty() && names.size() < names_in_round; turns_.pop_front()) {
    for (Inquiry& next : waiting_[turns_.front()]) {
      if (!next.name.empty() && std::ranges::count(names, next.name) == 0)
        names.push_back(next.name);
      round.push_back(std::move(next));
    }
    forget(turns_.front());
  }
  if (round.empty()) return;
  const Duration pause = std::max(next_round_ - lease_time(), Duration{});
  next_round_ = lease_time() + pause + round_period;
  std::packaged_task<std::vector<Inquiry>()> task{
      [this, pause, names, problem, inquiries = std::move(round)]() mutable {
        std::this_thread::sleep_for(pause);
        answer_round(lock_, inquiries, names, problem);
        return std::move(inquiries);
      }};
  round_ = task.get_future();
  thread_ = std::jthread{[this, answer = std::move(task)]() mutable {
    answer();
    on_done_();
  }};
}

std::vector<Inquiry> Inquiries::take_answered() {
  const bool done = round_.valid() && round_.wait_for(Duration{}) == std::future_status::ready;
  return done ? round_.get() : std::vector<Inquiry>{};
}

}  // namespace ringcheck::run

#include "impl/commands/serve/loans.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "model/support/text.hpp"

namespace ringcheck::run {

using runtime::line_of;

static_assert(CgroupHandle::file_count <= runtime::Channel::max_files);

void Loans::introduce(std::string host, std::string process) {
  host_ = std::move(host);
  process_ = std::move(process);
}

void Loans::request(RequestId id, const std::string& name, const std::string& value,
                    runtime::Wish wish) try {
  if (waiting_.contains(id) || held_.contains(id)) {
    throw runtime::MalformedLine(
        fmt::format("the ID {} is in use; give a new one", fmt::underlying(id)));
  }
  if (const std::string fault = runtime::fault_of_claim(name, value); !fault.empty()) {
    return channel_.queue(line_of("invalid", id, fault));
  }
  const Time received = lease_time();
  auto claim =
      std::make_shared<runtime::Claim>(name, wish, runtime::Claimant{host_, process_, value});
  waiting_.emplace(id, Loan{{lender_.lock, std::move(claim)}, received});
  take_answer(id);
} catch (const LockError& error) {
  channel_.queue(line_of("later", id, printable(error.what())));
}

void Loans::take_answer(RequestId id) try {
  using State = runtime::Claim::State;
  const auto place = waiting_.find(id);
  if (place == waiting_.end()) return;
  runtime::Claim& claim = *place->second.claim;
  while (!lender_.lock.take(claim)) {
    const State state = lender_.lock.state_of(claim);
    if (state == State::refused) channel_.queue(line_of("held", id));
    if (state == State::outrun) lender_.inquire(client_, id, claim.name);
    if (state >= State::refused) {
      waiting_.erase(place);
      return;
    }
    const auto on_ready = [&lender = lender_, client = client_, id] {
      lender.on_ready(client, id);
    };
    if (lender_.lock.call_when_ready(claim, on_ready)) return;
  }

  // The client has one deadline for all its locks, so it must first hear of those that are lost.
  const Time until = lender_.lock.valid_until(claim);
  report_losses();
  channel_.queue(line_of("granted", id, claim.fence, promise(place->second.received, until)));
  lender_.say(fmt::format("grants '{}' to process {}{} with fence {}", claim.name, process_,
                          remote_ ? " on " + host_ : "", claim.fence));
  renewable_.emplace(claim.guard, id);
  held_.insert(waiting_.extract(place));
} catch (const LockError& error) {
  waiting_.erase(id);
  channel_.queue(line_of("later", id, printable(error.what())));
}

// Guards are lost together, so all that are later than a valid one are valid too.
std::optional<Time> Loans::report_losses() {
  for (; !renewable_.empty(); renewable_.erase(renewable_.begin())) {
    const RequestId id = renewable_.begin()->second;
    const Time until = lender_.lock.valid_until(*held_.at(id).claim);
    if (until != Time::min()) return until;
    channel_.queue(line_of("lost", id, "the member has lost its lease"));
  }
  return std::nullopt;
}

Duration Loans::promise(Time received, Time until) {
  promised_ = std::max(promised_, until);
  return runtime::promised_span(received, until);
}

// An overdue job's time is not extended, as it is being killed.
void Loans::renew() {
  const Time received = lease_time();
  const std::optional<Time> valid = report_losses();
  const Time until = valid ? *valid : lender_.lock.serves_until();
  channel_.queue(line_of("renewed", overdue_ ? Duration{} : promise(received, until)));
}

void Loans::release(RequestId id) {
  waiting_.erase(id);
  if (held_.contains(id)) end_loan(id);
}

std::optional<OwnedClaim> Loans::end_loan(RequestId id) {
  Loan loan = std::move(held_.extract(id).mapped());
  renewable_.erase({loan.claim->guard, id});
  if (held_.empty()) overdue_ = false;
  const Time now = lease_time();
  const Time kept_until = loan.claim->kept_until;
  if (kept_until <= now) {
    lender_.say(fmt::format("releases '{}'", loan.claim->name));
    return std::move(loan.claim);
  }
  lender_.say(fmt::format("keeps '{}' for another {:.1f} s", loan.claim->name,
                          std::chrono::duration<double>{kept_until - now}.count()));
  lender_.kept.add(std::move(loan.claim), kept_until);
  return std::nullopt;
}

void Loans::abandon_requests() {
  for (auto& [id, loan] : std::exchange(waiting_, {}))
    lender_.abandoned.push_back(std::move(loan.claim));
}

// The other members may have heard of an earlier time, so it cannot be shortened.
void Loans::keep(RequestId id, Duration time) {
  const auto loan = held_.find(id);
  if (loan == held_.end()) return;
  runtime::Claim& claim = *loan->second.claim;
  lender_.lock.set_kept_until(claim, std::max(claim.kept_until, lease_time() + time),
                              /*only_kept=*/false);
}

void Loans::begin_job(const std::string& clients_address) {
  is_job_ = true;
  is_direct_ = clients_address == channel_.peer_address();
  cgroup_ = CgroupHandle::from(channel_.take_files());
  if (remote_) runtime::tune_for_lines(channel_.descriptor(), lender_.lease);
}

void Loans::dismiss(const std::string& why) {
  for (const auto& [id, loan] : waiting_) channel_.queue(line_of("later", id, why));
  abandon_requests();
  for (const auto& [guard, id] : std::exchange(renewable_, {}))
    channel_.queue(line_of("lost", id, why));
}

void Loans::disconnect(Time now) {
  abandon_requests();
  check(now);
}

Time Loans::overdue_at() const {
  return is_job_ ? promised_ - margin_of(Ending::backstop, lender_.lease) : promised_;
}

// The end of a promise does not show that a job has ended, but its connection or cgroup may. A
// proxy can keep a connection open for a machine that is gone, so only a direct one counts. A
// remote job's cgroup is out of reach, so its own machine gets one more lease in which to end it.
bool Loans::job_may_run(Time now) const {
  const bool connected =
      (channel_.open() && is_direct_) || (remote_ && now < promised_ + lender_.lease);
  const auto keeps_others_out = [this](const auto& loan) {
    return lender_.lock.valid_until(*loan.second.claim) != Time::min();
  };
  return is_job_ && (connected || (cgroup_ && cgroup_->populated())) &&
         std::ranges::any_of(held_, keeps_others_out);
}

void Loans::check(Time now) {
  if (held_.empty() || now < overdue_at()) return;
  if (!std::exchange(overdue_, true)) {
    // A client that is stopped must not be granted one lock after another.
    dismiss("the lock was not renewed in time");
    if (cgroup_) cgroup_->kill();
    const runtime::Claim& first = *held_.begin()->second.claim;
    if (is_job_) {
      lender_.say(fmt::format("keeps '{}' past its promise, until the job with fence {} is gone",
                              first.name, first.fence));
    }
  }
  if (now < promised_ || job_may_run(now)) return;
  while (!held_.empty()) {
    if (auto claim = end_loan(held_.begin()->first)) lender_.abandoned.push_back(std::move(*claim));
  }
}

Time Loans::next_check(Time now) const {
  constexpr std::chrono::milliseconds cgroup_poll{50};
  if (held_.empty()) return Time::max();
  if (!overdue_) return overdue_at();
  if (now < promised_) return promised_;
  return now + (channel_.open() ? lender_.lease / 16 : cgroup_poll);
}

}  // namespace ringcheck::run

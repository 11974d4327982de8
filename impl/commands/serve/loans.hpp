#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "impl/commands/job/grant.hpp"
#include "impl/commands/serve/kept_names.hpp"
#include "impl/commands/system/cgroup.hpp"

namespace ringcheck::run {

using runtime::RequestId;

/// Numbers a member's connections.
enum class ClientId : std::uint64_t {};

/// What the loans of all clients share.
struct Lender {
  runtime::LockRuntime& lock;
  Duration lease;
  KeptNames& kept;
  /// Prints a line of the member's log.
  std::function<void(const std::string&)> say;
  /// Has `Loans::take_answer` called soon. Any thread may call it.
  std::function<void(ClientId, RequestId)> on_ready;
  /// For a `try` behind a waiter: finds out whether the name is held, and tells the client.
  std::function<void(ClientId, RequestId, const std::string& name)> inquire;
  /// A client may leave thousands of claims at once. The server destroys them a few at a time.
  std::vector<OwnedClaim> abandoned{};
};

/// The locks that the member holds and wants for one connection, its promise for them, and the rule
/// for when it may let go of them with no word from the client. Answers are queued on the channel.
class Loans {
 public:
  Loans(Lender& lender, ClientId client, runtime::Channel& channel, bool remote)
      : lender_(lender), client_(client), channel_(channel), remote_(remote) {}

  void introduce(std::string host, std::string process);
  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] bool empty() const { return waiting_.empty() && held_.empty(); }

  // The client's lines. `request` throws `MalformedLine` for an id that is in use.
  void request(RequestId id, const std::string& name, const std::string& value, runtime::Wish wish);
  void renew();
  void release(RequestId id);
  void keep(RequestId id, Duration time);
  void begin_job(const std::string& clients_address);

  /// Tells the client if a request has been granted or refused.
  void take_answer(RequestId id);
  /// Ends every request that waits, and renews no lock again that is held now.
  void dismiss(const std::string& why);
  /// The connection has ended. It may be called again.
  void disconnect(Time now);
  /// Lets go of the locks if the promise is over, and no job is known to be running.
  void check(Time now);
  /// When `check` may next have something to do.
  [[nodiscard]] Time next_check(Time now) const;

 private:
  struct Loan {
    OwnedClaim claim;
    Time received;  ///< When the request came.
  };

  /// Takes a loan out of `held_`. Returns its claim, unless the name is to be kept.
  std::optional<OwnedClaim> end_loan(RequestId id);
  void abandon_requests();
  /// Tells the client of each lock that is lost. Returns until when the rest are valid, if any is.
  std::optional<Time> report_losses();
  /// Returns the TIME of an answer.
  Duration promise(Time received, Time until);
  [[nodiscard]] Time overdue_at() const;
  [[nodiscard]] bool job_may_run(Time now) const;

  Lender& lender_;
  const ClientId client_;
  runtime::Channel& channel_;
  const bool remote_;
  std::string host_;
  std::string process_;

  std::map<RequestId, Loan> waiting_;
  std::map<RequestId, Loan> held_;
  /// Those of `held_` that the client has not been told are lost, oldest first.
  std::set<std::pair<runtime::LeaseWatchdog::GuardId, RequestId>> renewable_;
  Time promised_{};
  bool is_job_ = false;
  bool is_direct_ = false;  ///< No proxy is between the member and the job.
  std::optional<CgroupHandle> cgroup_;
  bool overdue_ = false;
};

}  // namespace ringcheck::run

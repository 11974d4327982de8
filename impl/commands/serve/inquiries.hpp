#pragma once

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "impl/commands/serve/loans.hpp"
#include "impl/commands/serve/status_report.hpp"

namespace ringcheck::run {

/// A question that the other members have to help with. A `survey` is the member's own, for
/// `KeptNames`, and the rest are a client's.
struct Inquiry {
  enum class Kind : std::uint8_t { who, whether_held, status, survey };

  ClientId client;
  RequestId id;
  Kind kind;
  std::string name{};
  StatusFormat format{};
  std::vector<std::string> answer{};  ///< The lines for the client.
  Time asked_at{};
  std::map<std::string, runtime::NameStatus::Holder> kept{};
};

/// Answers inquiries in rounds. A round waits for the other members, which must not delay renewals,
/// so it has a thread of its own.
class Inquiries {
 public:
  /// `on_done` is called on that thread, when `take_answered` has something.
  Inquiries(runtime::LockRuntime& lock, std::function<void()> on_done)
      : lock_(lock), on_done_(std::move(on_done)) {}

  /// Clients take turns, and a survey goes before them all.
  void add(Inquiry inquiry);
  /// Drops the questions of a connection that has ended.
  void forget(ClientId client) { waiting_.erase(client); }
  /// Starts the next round, if it can. Unless `problem` is empty, a status gives it as the reason
  /// why the member cannot serve.
  void start_round(const std::string& problem);
  [[nodiscard]] bool can_start() const { return !turns_.empty() && !round_.valid(); }
  [[nodiscard]] std::vector<Inquiry> take_answered();

 private:
  runtime::LockRuntime& lock_;
  const std::function<void()> on_done_;
  std::map<ClientId, std::vector<Inquiry>> waiting_;
  std::deque<ClientId> turns_;
  Time next_round_{};
  std::future<std::vector<Inquiry>> round_;
  std::jthread thread_;
};

}  // namespace ringcheck::run

#include <ringcheck/lock_client.hpp>

#include <fmt/format.h>
#include <sys/eventfd.h>
#include <array>
#include <set>
#include <thread>

#include "impl/lock/claims.hpp"
#include "impl/lock/client/dialer.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace runtime {

/// Takes the application's claims to a member. Its I/O thread dials, reads and renews. The
/// application's threads send their own requests, which spares them a wait for that thread.
///
/// After any trouble it ends the connection and starts afresh. That releases nothing, so the member
/// keeps each lock until its promise is over.
class ClientRuntime final : public ClaimQueues {
 public:
  explicit ClientRuntime(const ClientOptions& options) : dialer_(anchored(options)) {
    try {
      link_ = dialer_.dial(dial_deadline());
    } catch (const Unavailable& error) {
      problem_ = error.what();
    }
    const Held held{mutex_};
    io_thread_ = std::thread{&ClientRuntime::run_io_thread, this};
    io_thread_id_ = io_thread_.get_id();
  }

  [[nodiscard]] std::string problem() {
    if (inherited()) return "it belongs to the process that called fork()";
    const Held held{mutex_};
    if (!stopped_.empty()) return stopped_;
    if (!link_) return problem_;
    return link_->serving() ? "" : link_->place + ": the member cannot serve";
  }

  void close() noexcept {
    if (inherited()) return;
    Held held{mutex_};
    if (stopped_.empty()) stop_claims("the client is closed");
    ::eventfd_write(closed_signal_.get(), 1);
    link_.reset();
    // From a callback, a thread cannot wait for itself. The destructor does the rest.
    if (std::this_thread::get_id() == io_thread_id_ || watchdog_.is_this_thread()) return;
    held.unlock();
    const std::lock_guard closing{closing_};
    if (io_thread_.joinable()) io_thread_.join();
    watchdog_.join();
  }

 private:
  static constexpr std::chrono::milliseconds shortest_pause{50};
  static constexpr std::chrono::milliseconds longest_pause{1000};

  struct Request {
    ClaimPtr claim;
    Time asked_at;
  };

  /// A daemon changes its folder.
  static ClientOptions anchored(ClientOptions options) {
    if (!options.state_dir.empty())
      options.state_dir = std::filesystem::absolute(options.state_dir);
    return options;
  }
  static PrivateDescriptor new_signal() {
    return PrivateDescriptor{[] { return ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }};
  }
  [[nodiscard]] Duration renewal_period() const { return link_->lease / 8; }
  [[nodiscard]] Time dial_deadline() const {
    return lease_time() + member_patience * static_cast<int>(dialer_.members());
  }

  void await_grant(Held& held, Claim& claim, const Deadline& deadline,
                   const std::stop_token& cancel) override {
    for (Time now = lease_time(); stopped_.empty() && !has_grant(claim, now); now = lease_time()) {
      const Time end = deadline(now);
      if (now >= end || cancel.stop_requested()) return;
      claim.changed.wait_for(held, wait_between(now, end));
    }
  }

  void expire(Time now) override {
    if (grants_ > 0 && !link_->promise.holds(now)) disconnect("it did not renew the locks in time");
  }

  [[nodiscard]] Time grants_end() const override { return link_->promise.until(); }

  void ask(const ClaimPtr& claim) noexcept override {
    if (!link_) return wake_io_thread();  // Each new connection asks for all that waits.
    const RequestId id = link_->next_request();
    ids_[claim.get()] = id;
    requests_[id] = {claim, lease_time()};
    send(line_of(claim->wish == Wish::wait ? "acquire" : "try", id, claim->name,
                 claim->claimant.value));
  }

  void give_up(const Claim& claim, Claim::State was) noexcept override {
    const auto asked = ids_.find(&claim);
    if (asked == ids_.end()) return;
    if (was != Claim::State::waiting) --grants_;
    send(line_of("release", asked->second));
    forget(asked->second);
  }

  void wake_io_thread() override { ::eventfd_write(wake_signal_.get(), 1); }

  void send(const std::string& line) {
    link_->channel.send(line);
    if (link_->channel.unsent() > 0) wake_io_thread();
  }

  void forget(RequestId id) {
    ids_.erase(requests_.at(id).claim.get());
    requests_.erase(id);
    early_grants_.erase(id);
  }

  /// Asks for the oldest claim on each lock, unless that has been asked for or is lost.
  void ask_for_all() {
    for (const auto& [name, queue] : claims_) {
      const ClaimPtr& first = queue.front();
      if (first->state == Claim::State::waiting && !ids_.contains(first.get())) ask(first);
    }
  }

  void disconnect(const std::string& why) {
    problem_ = fmt::format("{}: {}", link_->place, printable(why));
    for (const auto& [id, request] : requests_) {
      if (request.claim->state > Claim::State::granted) continue;
      doubted_names_.insert(request.claim->name);
      doubt_until_ = lease_time() + 2 * with_margin(link_->lease);
    }
    link_.reset();
    requests_.clear();
    ids_.clear();
    early_grants_.clear();
    grants_ = 0;
    lose_claims();
    to_ask_.clear();
    wake_io_thread();
  }

  void run_io_thread() {
    Held held{mutex_};
    while (stopped_.empty() || !ready_.empty()) {
      if (!ready_.empty()) run_ready(held);
      if (inherited()) return;
      if (!stopped_.empty()) continue;
      if (!link_ && !claims_.empty() && lease_time() >= dial_at_) dial(held);
      const Time next = link_ ? attend() : claims_.empty() ? never : dial_at_;
      std::array interests{pollfd{wake_signal_.get(), POLLIN, 0},
                           link_ ? link_->channel.interest() : pollfd{-1, 0, 0}};
      held.unlock();
      poll_until(interests, next);
      if (eventfd_t wakes = 0; interests[0].revents != 0) ::eventfd_read(interests[0].fd, &wakes);
      held.lock();
    }
  }

  void dial(Held& held) {
    std::optional<MemberLink> link;
    std::string why;
    held.unlock();
    try {
      link = dialer_.dial(dial_deadline(), closed_signal_.get());
    } catch (const std::runtime_error& error) {
      why = error.what();
    }
    held.lock();
    dial_at_ = lease_time() + std::exchange(pause_, std::min(2 * pause_, longest_pause));
    problem_ = why;
    if (!link || !stopped_.empty()) return;
    link_ = std::move(link);
    ask_for_all();
  }

  /// Reads what has come, and sends what is due. Returns when to do so again.
  Time attend() try {
    link_->channel.advance();
    for (expire(lease_time()); link_; expire(lease_time())) {
      const std::optional<Line> line = link_->channel.take();
      if (!line) break;
      handle(*line);
    }
    if (!link_) return Time::min();
    const Time now = lease_time();
    if (now >= doubt_until_) doubted_names_.clear();
    if (now >= ask_again_at_) {
      ask_again_at_ = never;
      ask_for_all();
    }
    Time next = never;
    if (grants_ > 0) {
      next = std::min(link_->renew_every(renewal_period(), now), link_->promise.until());
    } else if (!claims_.empty()) {
      next = link_->watch_member(now);
      if (!early_grants_.empty()) {
        next = std::min(next, link_->renew_every(renewal_period(), now));
        // Other machines can have the lock if every promise comes too late for this one.
        if (now >= early_since_ + link_->lease) link_->channel.close("its answers are too slow");
      }
    }
    if (link_->channel.next_exceeds(max_line_bytes)) link_->channel.close("it is not a member");
    if (!link_->channel.open()) disconnect(link_->channel.failure());
    return link_ ? std::min(next, ask_again_at_) : Time::min();
  } catch (const MalformedLine& error) {
    disconnect(error.what());
    return Time::min();
  }

  void handle(const Line& line) {
    link_->note(line);
    if (link_->loss) return disconnect(*link_->loss);
    const std::string& word = line.word();
    if (word == "renewed") {
      watchdog_.extend(link_->promise.until());
      return pass_on_grants();
    }
    if (word != "granted" && word != "held" && word != "later") return;
    const auto found = requests_.find(line.id());
    if (found == requests_.end()) return;  // It has been released.
    const auto [claim, asked_at] = found->second;
    if (claim->state != Claim::State::waiting) throw MalformedLine("it answers a request twice");
    if (word == "granted") {
      if (early_grants_.empty()) early_since_ = lease_time();
      early_grants_[line.id()] = link_->take_grant(line, asked_at);
      pass_on_grants();
      if (!early_grants_.empty()) link_->renew();
      return;
    }
    forget(line.id());
    if (word == "later" && grants_ == 0) return disconnect(line.text(2));
    if (word == "held" && !doubted_names_.contains(claim->name)) {
      answer(claim->name, 0);
      return ask_for_next();
    }
    ask_again_at_ = std::min(ask_again_at_, lease_time() + renewal_period());
  }

  void pass_on_grants() {
    if (!link_->is_fresh(lease_time())) return;
    for (const auto& [id, fence] : std::exchange(early_grants_, {})) {
      ++grants_;
      pause_ = shortest_pause;
      answer(requests_.at(id).claim->name, fence);
    }
  }

  MemberDialer dialer_;  ///< Only the I/O thread uses it, once that runs.
  const PrivateDescriptor wake_signal_ = new_signal();
  const PrivateDescriptor closed_signal_ = new_signal();
  std::optional<MemberLink> link_;
  std::string problem_;
  Time dial_at_{};
  std::chrono::milliseconds pause_ = shortest_pause;
  Time ask_again_at_ = never;  ///< For requests that were put off.
  /// A connection ended with requests for these open. Until the time, `held` may be owed to a grant
  /// that never arrived, so it is no refusal.
  std::set<std::string> doubted_names_;
  Time doubt_until_{};

  // Of the present connection.
  std::map<RequestId, Request> requests_;
  std::map<const Claim*, RequestId> ids_;
  /// The fences of grants that wait for a renewal, as too little of the promise is left.
  std::map<RequestId, std::uint64_t> early_grants_;
  Time early_since_{};
  std::size_t grants_ = 0;  ///< How many claims have been told of theirs.

  std::mutex closing_;
  std::thread::id io_thread_id_;
  std::thread io_thread_;
};

}  // namespace runtime

LockClient::LockClient(const ClientOptions& options)
    : runtime_(runtime::make_runtime<runtime::ClientRuntime>(options)) {}

NamedLock LockClient::named(std::string name, std::string value) {
  const std::string fault = runtime::fault_of_claim(name, value);
  if (!fault.empty()) throw LockError(fault);
  return {runtime_, std::move(name), std::move(value)};
}

std::string LockClient::problem() const { return runtime_->problem(); }

void LockClient::close() noexcept { runtime_->close(); }

}  // namespace ringcheck

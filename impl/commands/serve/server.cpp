#include "impl/commands/serve/server.hpp"

#include <fmt/format.h>
#include <sys/eventfd.h>
#include <climits>
#include <mutex>

#include "impl/commands/serve/clients.hpp"
#include "impl/commands/serve/inquiries.hpp"
#include "impl/commands/system/signals.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

constexpr std::size_t max_open_inquiries = 16;

/// Drops the line rather than wait for a reader, since the wait would cost the lease.
void print_event(std::string_view text) {
  write_without_waiting(stdout, clipped(text, PIPE_BUF - 8) + '\n');
}

class Server {
 public:
  explicit Server(const ServePlan& plan)
      : node_(plan.tcp.id),
        is_alone_(plan.tcp.peers.size() == 1),
        socket_(plan.options.state_dir, plan.allowed_group),
        port_(plan.client_listen.empty()
                  ? std::nullopt
                  : std::make_optional<runtime::ClientPort>(plan.client_listen, plan.tcp)),
        lock_(*plan.protocol, tcp_transport(plan.tcp), completed(plan.options)),
        kept_(lock_, plan.options.lease),
        lender_{lock_,
                plan.options.lease,
                kept_,
                std::bind_front(&Server::say, this),
                std::bind_front(&Server::on_ready, this),
                [this](ClientId client, RequestId id, const std::string& name) {
                  enqueue(clients_->at(client), {client, id, Inquiry::Kind::whether_held, name});
                }} {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// If an exception has left guards, the others must wait out what was promised for them.
  ~Server() { lock_.close(); }

  void run() {
    Clients& clients = clients_.emplace(lender_, socket_, port_ ? &*port_ : nullptr,
                                        std::bind_front(&Server::handle, this),
                                        std::bind_front(&Inquiries::forget, &inquiries_));
    clients.wake_for(wake_signal_.get());
    clients.wake_for(signals_.interest().fd);
    say("starts");
    notify_ready();
    while (!stopping_ || clients.users() > 0 || lease_time() < may_leave_at()) {
      const Time now = lease_time();
      if (now >= next_survey_) {
        next_survey_ = Time::max();
        inquiries_.add({{}, {}, Inquiry::Kind::survey});
      }
      if (inquiries_.can_start()) inquiries_.start_round(stopping_ ? "it " + why_stopping() : "");
      const Time leave = stopping_ && now < may_leave_at() ? may_leave_at() : Time::max();
      if (clients.serve(std::min({kept_.check(now), drop_abandoned(now), next_survey_, leave})))
        take_news();
    }
    if (const auto reason = failure()) throw LockError(*reason);
    kept_.clear();
    lender_.abandoned.clear();
    say("leaves");
  }

 private:
  LockOptions completed(LockOptions options) {
    options.lends_guards = true;
    options.on_event = [this](const LockEvent& event) {
      if (event.kind != LockEvent::Kind::stopped) return say(event.text);
      const std::lock_guard held{mutex_};
      failure_ = event.text;
      wake();
    };
    return options;
  }

  void say(const std::string& text) const {
    const std::string subject = fmt::format("node {} ", node_);
    print_event(text.starts_with(subject) ? text : subject + text);
  }
  void wake() const { ::eventfd_write(wake_signal_.get(), 1); }
  [[nodiscard]] std::optional<std::string> failure() {
    const std::lock_guard held{mutex_};
    return failure_;
  }

  void on_ready(ClientId client, RequestId id) {
    const std::lock_guard held{mutex_};
    if (ready_.empty()) wake();
    ready_.emplace_back(client, id);
  }

  /// Takes what the signals and the other threads have brought.
  void take_news() {
    eventfd_t wakes = 0;
    ::eventfd_read(wake_signal_.get(), &wakes);
    if (signals_.take() || failure()) stop();
    std::unique_lock held{mutex_};
    const auto ready = std::exchange(ready_, {});
    held.unlock();
    for (const auto& request : ready) {
      clients_->update(request.first, [&](Client& it) { it.loans.take_answer(request.second); });
    }
    for (const Inquiry& inquiry : inquiries_.take_answered()) {
      if (inquiry.kind == Inquiry::Kind::survey) take_survey(inquiry);
      clients_->update(inquiry.client, [&](Client& client) {
        --client.open_inquiries;
        for (const std::string& line : inquiry.answer) client.channel.queue(line);
      });
    }
  }

  /// Returns when to call it again. The newest go first, so that the cluster is not asked for each
  /// that waits behind another.
  Time drop_abandoned(Time now) {
    std::vector<OwnedClaim>& claims = lender_.abandoned;
    for (std::size_t left = releases_in_turn; left > 0 && !claims.empty(); --left)
      claims.pop_back();
    return claims.empty() ? Time::max() : now;
  }

  void take_survey(const Inquiry& survey) {
    for (const auto& [name, holder] : survey.kept) {
      kept_.back_up(name, holder.claimant, survey.asked_at + holder.kept_for);
    }
    next_survey_ = survey.asked_at + kept_.survey_period();
  }

  [[nodiscard]] Time may_leave_at() const { return is_alone_ ? Time{} : kept_.known_by(); }

  /// Those who wait are sent away. Holders get no more renewals, but keep their locks until their
  /// jobs are gone.
  void stop() {
    if (std::exchange(stopping_, true)) return;
    clients_->update_all([](Client& client) { client.loans.dismiss("the member is stopping"); });
    if (clients_->users() > 0) say(why_stopping());
  }

  [[nodiscard]] std::string why_stopping() const {
    return fmt::format("is stopping, and waits for {} to end", count_of(clients_->users(), "job"));
  }

  void handle(Client& client, const runtime::Line& line) {
    const std::string& word = line.word();
    if (word == "acquire" || word == "try") return request(client, line);
    if (word == "release") return client.loans.release(line.id());
    if (word == "renew")
      return stopping_ ? client.channel.queue("renewed\t0") : client.loans.renew();
    if (word == "keep") return client.loans.keep(line.id(), line.time(2, runtime::longest_keep));
    if (word == "job") return client.loans.begin_job(line.text(1));
    if (word == "who" || word == "status") return inquire(client, line);
    throw runtime::MalformedLine(
        fmt::format("'{}' is no request; put a tab after each field", clipped(word, 40)));
  }

  void request(Client& client, const runtime::Line& line) {
    std::string why_not;
    if (client.loans.empty() && !client.counts_as_user && clients_->users() >= clients_->room()) {
      why_not = fmt::format("the member has {} clients, its most; try later", clients_->room());
    }
    if (stopping_) why_not = "the member " + why_stopping();
    if (!why_not.empty())
      return client.channel.queue(runtime::line_of("later", line.id(), why_not));
    client.loans.request(line.id(), line.text(2), line.text(3),
                         line.word() == "try" ? runtime::Wish::if_free : runtime::Wish::wait);
  }

  void inquire(Client& client, const runtime::Line& line) {
    Inquiry inquiry{client.id, line.id(), Inquiry::Kind::status};
    if (line.word() == "who") {
      inquiry = {client.id, line.id(), Inquiry::Kind::who, line.text(2)};
      const std::string fault = runtime::fault_of_name(inquiry.name);
      if (!fault.empty())
        return client.channel.queue(runtime::line_of("invalid", line.id(), fault));
    } else {
      inquiry.format = status_format_named(line.text(2)).value_or(StatusFormat::text);
    }
    enqueue(client, std::move(inquiry));
  }

  void enqueue(Client& client, Inquiry inquiry) {
    if (client.open_inquiries == max_open_inquiries) {
      return client.channel.queue(
          runtime::line_of("later", inquiry.id, "too many questions are open"));
    }
    ++client.open_inquiries;
    inquiries_.add(std::move(inquiry));
  }

  const std::size_t node_;
  const bool is_alone_;
  const SignalQueue signals_{{SIGINT, SIGTERM, SIGHUP}};
  const FileDescriptor wake_signal_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  const MemberSocket socket_;
  std::optional<runtime::ClientPort> port_;

  std::mutex mutex_;  ///< For these two, which the lock's I/O thread sets.
  std::optional<std::string> failure_;
  std::vector<std::pair<ClientId, RequestId>> ready_;

  // Nothing from here on may throw as it is made, since `lock_` has to be closed.
  runtime::LockRuntime lock_;
  KeptNames kept_;
  Lender lender_;
  Inquiries inquiries_{lock_, [this] { wake(); }};
  std::optional<Clients> clients_;
  Time next_survey_ = is_alone_ ? Time::max() : Time{};
  bool stopping_ = false;
};

}  // namespace

void serve(const ServePlan& plan) { Server{plan}.run(); }

}  // namespace ringcheck::run

#include "impl/commands/serve/server.hpp"

#include <fmt/format.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <climits>
#include <future>
#include <list>
#include <mutex>

#include "impl/commands/serve/health.hpp"
#include "impl/commands/serve/loan.hpp"
#include "impl/commands/serve/status_report.hpp"
#include "impl/commands/system/signals.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

/// Clients that hold or wait for a lock.
constexpr std::size_t max_lock_clients = 4096;
/// Connections beyond those, so that `status` gets in and the others can be told to come back.
constexpr std::size_t spare_connections = 16;
constexpr rlim_t descriptors_of_a_client = 1 + CgroupHandle::file_count;
/// Descriptors that clients may not take, since the member needs them for its peers and its files.
constexpr rlim_t reserved_descriptors = 5 * max_nodes;
constexpr std::size_t longest_request = 1024;
/// How long a client may take to say what it wants, and to read its last answer.
constexpr std::chrono::seconds client_patience{10};

/// Drops the line rather than wait for a reader, since the wait would cost the lease.
void print_event(std::string_view text) {
  write_without_waiting(stdout, clipped(text, PIPE_BUF - 8) + '\n');
}

/// Raises the limit on descriptors as far as it may, and returns how many lock clients fit.
std::size_t room_for_lock_clients() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t wanted = max_lock_clients * descriptors_of_a_client + reserved_descriptors;
  limit.rlim_cur = std::clamp(wanted, limit.rlim_cur, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t left = limit.rlim_cur - std::min(reserved_descriptors, limit.rlim_cur / 2);
  return std::min(max_lock_clients, left / descriptors_of_a_client);
}

struct Client {
  Channel channel;
  /// When the client is dropped, unless it has a loan.
  Time deadline = lease_time() + client_patience;
  bool has_asked = false;
  bool answered = false;  ///< Nothing is left but to send what has been queued.
  std::string name{};
  std::optional<LockRequest> request{};
  std::optional<Loan> loan{};
  std::optional<StatusFormat> format{};  ///< Set while it waits for a status.
  /// It has tried for a name that another client waits for. A status will show whether that is
  /// held.
  bool is_behind_waiter = false;

  [[nodiscard]] bool uses_lock() const { return request || loan; }
  [[nodiscard]] bool awaits_status() const { return format || is_behind_waiter; }

  void finish(std::string_view answer) {
    channel.send(answer);
    request.reset();
    format.reset();
    is_behind_waiter = false;
    answered = true;
    deadline = lease_time() + client_patience;
  }

  [[nodiscard]] bool over(Time now) const {
    if (loan) return loan->over(now, channel.open());
    return now >= deadline || !channel.open() || (answered && channel.flushed());
  }
};

class Server {
 public:
  explicit Server(const ServePlan& plan)
      : node_(plan.tcp.id),
        lease_(plan.options.lease),
        listener_(plan.options.state_dir, plan.allowed_group),
        lock_(*plan.protocol, tcp_transport(plan.tcp), completed(plan.options)) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// If an exception has left guards, the others must wait out what was promised for them.
  ~Server() { lock_.close(); }

  void run() {
    say("starts");
    notify_ready();
    while (!stopping_ || count(&Client::uses_lock) > 0) {
      wait();
      if (signals_.take() || failure()) stop();
      accept_clients();
      for (Client& client : clients_) advance(client);
      answer_status();
      drop_finished_clients();
    }
    if (const auto reason = failure()) throw LockError(*reason);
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

  [[nodiscard]] std::size_t count(bool (Client::*is_counted)() const) const {
    return static_cast<std::size_t>(std::ranges::count_if(clients_, is_counted));
  }
  /// Further clients wait in the kernel's queue.
  [[nodiscard]] bool is_full() const { return clients_.size() >= room_ + spare_connections; }

  void wait() {
    std::vector<pollfd> interests{
        {wake_signal_.get(), POLLIN, 0}, signals_.interest(), listener_.interest()};
    if (is_full()) interests.back().fd = -1;
    const std::size_t first_client = interests.size();
    const Time now = lease_time();
    Time deadline = Time::max();
    for (const Client& client : clients_) {
      interests.push_back(client.channel.interest());
      deadline =
          std::min(deadline, client.loan ? client.loan->next_check(now, client.channel.open())
                                         : client.deadline);
    }
    poll_until(interests, deadline);
    eventfd_t wakes = 0;
    woken_ = interests.front().revents != 0 && ::eventfd_read(wake_signal_.get(), &wakes) == 0;
    for (std::size_t place = first_client; Client& client : clients_) {
      if (interests[place++].revents != 0) client.channel.advance();
    }
  }

  /// Those who wait are sent away, and come back after a restart. Holders get no more renewals, but
  /// keep their locks until their jobs are gone.
  void stop() {
    if (std::exchange(stopping_, true)) return;
    clients_.remove_if([](const Client& client) { return client.request.has_value(); });
    if (count(&Client::uses_lock) > 0) say(why_stopping());
  }

  [[nodiscard]] std::string why_stopping() const {
    return fmt::format("is stopping, and waits for {} to end",
                       count_of(count(&Client::uses_lock), "job"));
  }

  void accept_clients() {
    while (!is_full()) {
      std::optional<Channel> channel = listener_.accept();
      if (!channel) return;
      clients_.push_back({std::move(*channel)});
    }
  }

  void advance(Client& client) try {
    while (const std::optional<ControlMessage> message = client.channel.take()) {
      if (!std::exchange(client.has_asked, true)) {
        begin(client, *message);
      } else if (client.loan) {
        serve_holder(client, *message);
      } else if (client.request && message->word == "decide") {
        take_grant(client);
        if (client.request) request_lock(client, IfHeld::refuse);
      }
    }
    if (client.channel.unread() > longest_request) {
      client.channel.send("error the request is too long; give a shorter name");
      client.channel.close();
    }
    if (!client.channel.open()) client.request.reset();
    if (client.request && woken_) take_grant(client);
    if (client.loan && client.loan->becomes_overdue(lease_time())) {
      say(fmt::format("keeps '{}' past its promise, until the job with fence {} is gone",
                      client.name, client.loan->guard().fence()));
    }
  } catch (const LockError& error) {
    client.finish("error " + printable(error.what()));
  }

  void begin(Client& client, const ControlMessage& line) {
    const ControlMessage request{line.rest};
    const bool wants_lock = request.word == "wait" || request.word == "try";
    if (request.word == "status") client.format = status_format_named(request.rest);
    if (line.word != control_version || !(wants_lock || client.format)) {
      return client.finish(
          "error the member is of another release; restart it, or use its ringcheck");
    }
    if (!wants_lock) return;
    if (stopping_) return client.finish("later the member " + why_stopping());
    if (count(&Client::uses_lock) >= room_) {
      return client.finish(
          fmt::format("later the member has {} clients, its most; try later", room_));
    }
    client.name = request.rest;
    client.deadline = Time::max();
    client.channel.send(fmt::format("queued {}", lease_.count()));
    request_lock(client, request.word == "try" ? IfHeld::refuse : IfHeld::wait);
  }

  void request_lock(Client& client, IfHeld if_held) {
    client.request.reset();
    // The lock would refuse a name that another client has asked for, even during an outage.
    const auto is_rival = [&](const Client& it) {
      return it.uses_lock() && it.name == client.name;
    };
    const auto rival =
        if_held == IfHeld::refuse ? std::ranges::find_if(clients_, is_rival) : clients_.end();
    if (rival == clients_.end()) {
      client.request = lock_.named(client.name).request([this] { wake(); }, if_held);
      take_grant(client);
    } else if (rival->loan && rival->loan->guard().valid()) {
      client.finish("held");
    } else {
      client.is_behind_waiter = true;
    }
  }

  void take_grant(Client& client) {
    std::optional<Guard> guard = client.request->take();
    if (!guard) {
      if (client.request->refused()) client.finish("held");
      return;
    }
    client.request.reset();
    say(fmt::format("grants '{}' to process {} with fence {}", client.name,
                    client.channel.peer_process(), guard->fence()));
    client.channel.send(fmt::format("granted {}", guard->fence()));
    client.loan.emplace(std::move(*guard), lease_, lease_time());
  }

  void serve_holder(Client& client, const ControlMessage& message) const {
    if (message.word == "release") return release(client);
    if (message.word == "cgroup")
      client.loan->watch(CgroupHandle::from(client.channel.take_files()));
    if (message.word != "renew" || !client.channel.flushed()) return;
    if (stopping_) return client.channel.send("lost the member is stopping");
    const std::optional<Duration> left = client.loan->renew();
    client.channel.send(left ? fmt::format("left {}", left->count())
                             : "lost the member has lost its lease");
  }

  void release(Client& client) const {
    say(fmt::format("releases '{}'", client.name));
    client.loan.reset();
    client.channel.close();
  }

  void drop_finished_clients() {
    clients_.remove_if([this, now = lease_time()](Client& client) {
      if (!client.over(now)) return false;
      if (client.loan) release(client);
      return true;
    });
  }

  /// A status takes a round trip, which must not delay renewals, so another thread fetches it.
  void answer_status() {
    if (status_.valid()) {
      if (status_.wait_for(Duration::zero()) != std::future_status::ready) return;
      LockStatus status = status_.get();
      if (stopping_) status.problem = "it " + why_stopping();
      for (Client& client : clients_) {
        if (client.is_behind_waiter) {
          client.finish(shows_held(status, client.name) ? "held"
                                                        : "later the cluster does not answer");
        } else if (client.format) {
          client.finish(fmt::format("{} {}\n{}", is_healthy(status) ? "status" : "unhealthy",
                                    printable(status.problem),
                                    status_report(status, *client.format)));
        }
      }
    }
    if (count(&Client::awaits_status) == 0) return;
    std::packaged_task<LockStatus()> fetch{[this] { return probe_cluster(lock_); }};
    status_ = fetch.get_future();
    fetcher_ = std::jthread{[this, task = std::move(fetch)]() mutable {
      task();
      wake();
    }};
  }

  const std::size_t node_;
  const Duration lease_;
  const std::size_t room_ = room_for_lock_clients();
  const SignalQueue signals_{{SIGINT, SIGTERM, SIGHUP}};
  const FileDescriptor wake_signal_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  const ControlListener listener_;

  std::mutex mutex_;
  std::optional<std::string> failure_;  ///< Set on the lock's I/O thread, under `mutex_`.

  Lock lock_;
  std::list<Client> clients_;
  bool woken_ = false;  ///< A request may have been answered.
  bool stopping_ = false;
  std::future<LockStatus> status_;
  std::jthread fetcher_;
};

}  // namespace

void serve(const ServePlan& plan) { Server{plan}.run(); }

}  // namespace ringcheck::run

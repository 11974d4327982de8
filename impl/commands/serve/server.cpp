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

#include "impl/commands/serve/control_socket.hpp"
#include "impl/commands/serve/signals.hpp"
#include "impl/commands/serve/status_report.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

constexpr std::size_t max_clients = 4096;
/// Descriptors that clients may not take, since the member needs them for its peers and its files.
constexpr rlim_t reserved_descriptors = 5 * max_nodes;
constexpr std::size_t longest_request = 1024;
/// How long a client may take to say what it wants, and to read its last answer.
constexpr std::chrono::seconds client_patience{10};

/// Drops the line rather than wait for a reader, since the wait would cost the lease.
void print_event(std::string_view text) {
  const std::string line = clipped(text, PIPE_BUF - 8) + '\n';
  pollfd out{STDOUT_FILENO, POLLOUT, 0};
  if (::poll(&out, 1, 0) > 0) std::ignore = ::write(STDOUT_FILENO, line.data(), line.size());
}

/// Raises the limit on descriptors as far as it may, and returns how many clients fit.
std::size_t room_for_clients() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::clamp(max_clients + reserved_descriptors, limit.rlim_cur, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return std::min(max_clients, limit.rlim_cur - std::min(reserved_descriptors, limit.rlim_cur / 2));
}

struct Client {
  Channel channel;
  /// When the client is dropped, with its guard. It is never before `promised`.
  Time deadline = lease_time() + client_patience;
  /// Its job may run until then, whatever becomes of the connection.
  Time promised = Time::min();
  bool has_asked = false;
  bool answered = false;  ///< Nothing is left but to send what has been queued.
  std::string name{};
  std::optional<LockRequest> request{};
  std::optional<Guard> guard{};
  std::optional<StatusFormat> format{};  ///< Set while it waits for a status.

  void finish(std::string_view answer) {
    channel.send(answer);
    request.reset();
    format.reset();
    answered = true;
    deadline = lease_time() + client_patience;
  }

  [[nodiscard]] bool over(Time now) const {
    if (now < promised) return false;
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
    while (!stopping_ || !clients_.empty()) {
      wait();
      if (signals_.take() || failure()) stop();
      accept_clients();
      answer_status();
      for (Client& client : clients_) advance(client);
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

  void wait() {
    std::vector<pollfd> interests{
        {wake_signal_.get(), POLLIN, 0}, signals_.interest(), listener_.interest()};
    if (stopping_) interests.back().fd = -1;
    const std::size_t first_client = interests.size();
    Time deadline = Time::max();
    for (const Client& client : clients_) {
      interests.push_back(client.channel.interest());
      deadline = std::min(deadline, client.channel.open() ? client.deadline : client.promised);
    }
    poll_until(interests, deadline);
    eventfd_t wakes = 0;
    woken_ = interests.front().revents != 0 && ::eventfd_read(wake_signal_.get(), &wakes) == 0;
    for (std::size_t place = first_client; Client& client : clients_) {
      if (interests[place++].revents != 0) client.channel.advance();
    }
  }

  /// Those who wait are sent away, and come back after a restart. Holders get no more renewals.
  void stop() {
    if (std::exchange(stopping_, true)) return;
    clients_.remove_if([](const Client& client) { return !client.guard; });
    if (!clients_.empty()) say("waits for " + count_of(clients_.size(), "job") + " to be ended");
  }

  void accept_clients() {
    while (!stopping_) {
      std::optional<Channel> channel = listener_.accept();
      if (!channel) return;
      if (clients_.size() < room_) {
        clients_.push_back({std::move(*channel)});
      } else {
        channel->send(fmt::format("error the member has {} clients, its most; try later", room_));
      }
    }
  }

  void advance(Client& client) try {
    while (const std::optional<ControlMessage> message = client.channel.take()) {
      if (!std::exchange(client.has_asked, true)) {
        begin(client, *message);
      } else if (client.guard && message->word == "renew" && client.channel.flushed()) {
        renew(client);
      } else {
        if (message->word == "release") client.promised = Time::min();
        client.channel.close();
      }
    }
    if (client.channel.unread() > longest_request) {
      client.channel.send("error the request is too long; give a shorter name");
      client.channel.close();
    }
    if (client.request && woken_) take_grant(client);
  } catch (const LockError& error) {
    client.finish("error " + printable(error.what()));
  }

  void begin(Client& client, const ControlMessage& line) {
    const ControlMessage request{line.rest};
    const bool wants_lock = request.word == "wait" || request.word == "try";
    if (request.word == "status") client.format = status_format_named(request.rest);
    if (line.word != control_version || !(wants_lock || client.format)) {
      return client.finish("error the member does not know this request; use its own ringcheck");
    }
    if (!wants_lock) return answer_status();
    client.name = request.rest;
    client.request =
        lock_.named(client.name)
            .request([this] { wake(); }, request.word == "try" ? IfHeld::refuse : IfHeld::wait);
    client.deadline = Time::max();
    client.channel.send(fmt::format("queued {}", lease_.count()));
    take_grant(client);
  }

  void take_grant(Client& client) {
    client.guard = client.request->take();
    if (!client.guard) {
      if (client.request->refused()) client.finish("held");
      return;
    }
    client.request.reset();
    // A client that is stopped while it waits must not keep the lock from everyone else.
    client.deadline = lease_time() + lease_;
    say(fmt::format("grants '{}' to process {} with fence {}", client.name,
                    client.channel.peer_process(), client.guard->fence()));
    client.channel.send(fmt::format("granted {}", client.guard->fence()));
  }

  void renew(Client& client) const {
    const Time until = runtime::lease_time_behind(client.guard->valid_until());
    const Time now = lease_time();
    if (stopping_ || until <= now) return client.channel.send("lost");
    client.promised = client.deadline = until;
    client.channel.send(fmt::format("left {}", (until - now).count()));
  }

  void drop_finished_clients() {
    clients_.remove_if([this, now = lease_time()](const Client& client) {
      if (!client.over(now)) return false;
      if (client.guard) say(fmt::format("releases '{}'", client.name));
      return true;
    });
  }

  /// A status takes a round trip, which must not delay renewals, so another thread fetches it.
  void answer_status() {
    if (status_.valid()) {
      if (status_.wait_for(Duration::zero()) != std::future_status::ready) return;
      const LockStatus status = status_.get();
      for (Client& client : clients_) {
        if (!client.format) continue;
        client.finish(fmt::format("status {}\n{}", printable(status.problem),
                                  status_report(status, *client.format)));
      }
    }
    if (std::ranges::none_of(clients_, [](const Client& it) { return it.format.has_value(); }))
      return;
    std::packaged_task<LockStatus()> fetch{[this] { return lock_.status(); }};
    status_ = fetch.get_future();
    fetcher_ = std::jthread{[this, task = std::move(fetch)]() mutable {
      task();
      wake();
    }};
  }

  const std::size_t node_;
  const Duration lease_;
  const std::size_t room_ = room_for_clients();
  const SignalQueue signals_{SIGINT, SIGTERM, SIGHUP};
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

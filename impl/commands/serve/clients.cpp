#include "impl/commands/serve/clients.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <algorithm>
#include <array>

#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

using runtime::MalformedLine;

/// Clients that hold or wait for a lock.
constexpr std::size_t max_lock_clients = 4096;
/// Connections beyond those, so that `status` gets in and the others can be told to come back.
constexpr std::size_t spare_connections = 16;
constexpr rlim_t descriptors_of_a_client = 1 + CgroupHandle::file_count;
/// Descriptors that clients may not take, since the member needs them for its peers and its files.
constexpr rlim_t reserved_descriptors = 5 * max_nodes;
constexpr std::chrono::seconds hello_limit{10};
/// When there is no room, a connection that has been of no use for this long gives way.
constexpr std::chrono::milliseconds idle_limit{500};
constexpr std::chrono::milliseconds accept_pause{50};
constexpr std::chrono::milliseconds rate_window{100};
constexpr std::size_t max_lines_in_window = 5000;
constexpr std::size_t max_unsent_bytes = std::size_t{1} << 20U;
/// Anyone can connect, so only one refusal in this time gets a line in the log.
constexpr std::chrono::seconds report_period{2};

/// What the poller says for a descriptor that is no client's. The clients' ids follow.
enum PollKey : std::uint8_t { wake_key, unix_key, tcp_key };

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

bool is_throttled(const Client& client, Time now) {
  return client.lines_in_window >= max_lines_in_window && now < client.window_end;
}

}  // namespace

Clients::Clients(Lender& lender, const MemberSocket& socket, runtime::ClientPort* port,
                 Handler handle, std::function<void(ClientId)> on_end)
    : lender_(lender),
      socket_(socket),
      port_(port),
      handle_(std::move(handle)),
      on_end_(std::move(on_end)),
      room_(room_for_lock_clients()),
      poller_(::epoll_create1(EPOLL_CLOEXEC)),
      last_id_(tcp_key) {
  poll_listeners(EPOLL_CTL_ADD, EPOLLIN);
}

void Clients::poll_for(int operation, int descriptor, std::uint32_t events, std::uint64_t key) {
  epoll_event event{events, {.u64 = key}};
  require_success(::epoll_ctl(poller_.get(), operation, descriptor, &event) == 0, "epoll_ctl");
}

void Clients::poll_listeners(int operation, std::uint32_t events) {
  poll_for(operation, socket_.descriptor(), events, unix_key);
  if (port_ != nullptr) poll_for(operation, port_->descriptor(), events, tcp_key);
}

void Clients::wake_for(int descriptor) { poll_for(EPOLL_CTL_ADD, descriptor, EPOLLIN, wake_key); }

// Each client that is ready gets one read in turn, so none can keep the others from renewing.
bool Clients::serve(Time deadline) {
  deadline =
      std::min({deadline, accepts_from_, timers_.empty() ? deadline : timers_.begin()->first});
  const auto wait =
      std::chrono::ceil<std::chrono::milliseconds>(runtime::wait_between(lease_time(), deadline));
  std::array<epoll_event, 64> events;
  const int ready =
      ::epoll_wait(poller_.get(), events.data(), events.size(), static_cast<int>(wait.count()));
  bool woken = false;
  for (const epoll_event& event :
       std::span{events}.first(static_cast<std::size_t>(std::max(ready, 0)))) {
    const std::uint64_t key = event.data.u64;
    woken |= key == wake_key;
    if (key == unix_key || key == tcp_key) accept(key == tcp_key);
    if (key > tcp_key) update(ClientId{key}, [this](Client& client) { read(client); });
  }

  const Time now = lease_time();
  if (now >= accepts_from_) {
    accepts_from_ = Time::max();
    poll_listeners(EPOLL_CTL_MOD, EPOLLIN);
  }
  while (!timers_.empty() && timers_.begin()->first <= now) {
    update(timers_.extract(timers_.begin()).value().second, [now](Client& client) {
      client.due = Time::max();
      if (!client.greeted && now >= client.heard_at + hello_limit) client.channel.close();
      client.loans.check(now);
    });
  }
  return woken;
}

void Clients::update(ClientId id, const std::function<void(Client&)>& change) {
  const auto found = clients_.find(id);
  if (found == clients_.end()) return;
  change(found->second);
  settle(found->second);
}

void Clients::update_all(const std::function<void(Client&)>& change) {
  for (auto next = clients_.begin(); next != clients_.end();) update((next++)->first, change);
}

void Clients::accept(bool over_tcp) {
  try {
    if (clients_.size() < room_ + spare_connections || make_room()) {
      runtime::Channel channel =
          over_tcp ? port_->accept() : runtime::Channel{runtime::accept_from(socket_.descriptor())};
      const ClientId id{++last_id_};
      poll_for(EPOLL_CTL_ADD, channel.descriptor(), EPOLLIN, last_id_);
      Client& client =
          clients_.try_emplace(id, lender_, id, std::move(channel), over_tcp).first->second;
      client.polled_events = EPOLLIN;
      return settle(client);
    }
  } catch (const std::system_error& error) {
    if (error.code().value() == EAGAIN || error.code().value() == ECONNABORTED) return;
  }
  // Further clients wait in the kernel's queue.
  accepts_from_ = lease_time() + accept_pause;
  poll_listeners(EPOLL_CTL_MOD, 0);
}

bool Clients::make_room() {
  const Time latest = lease_time() - idle_limit;
  std::optional<std::tuple<bool, Time, ClientId>> least;
  for (const auto& [id, client] : clients_) {
    if (client.counts_as_user || client.open_inquiries > 0 || client.heard_at > latest) continue;
    const std::tuple rank{client.greeted, client.heard_at, id};
    if (!least || rank < *least) least = rank;
  }
  if (least) update(std::get<ClientId>(*least), [](Client& client) { client.channel.close(); });
  return least.has_value();
}

void Clients::read(Client& client) {
  runtime::Channel& channel = client.channel;
  const std::string peer = client.greeted ? client.loans.host() : channel.peer_address();
  channel.advance();
  const Time now = lease_time();
  if (now >= client.window_end) {
    client.window_end = now + rate_window;
    client.lines_in_window = 0;
  }
  try {
    if (!client.greeted && channel.hears_tls()) throw MalformedLine("the member does not use TLS");
    while (!channel.next_exceeds(runtime::max_line_bytes)) {
      const std::optional<runtime::Line> line = channel.take();
      if (!line) {
        if (!client.greeted && channel.failure().find("certificate") != std::string::npos) {
          report_drop(peer, channel.failure());
        }
        return;
      }
      ++client.lines_in_window;
      if (line->word().empty() && line->size() == 1) continue;
      if (channel.unsent() > max_unsent_bytes) throw MalformedLine("it does not read its answers");
      client.greeted ? handle_(client, *line) : greet(client, *line);
      client.heard_at = now;
    }
    throw MalformedLine(fmt::format("a line is over {} bytes", runtime::max_line_bytes));
  } catch (const MalformedLine& error) {
    report_drop(peer, error.what());
    channel.send(runtime::line_of("error", printable(error.what())));
    channel.close();
  }
}

void Clients::greet(Client& client, const runtime::Line& line) {
  if (line.word() != "hello" ||
      line.text(1) != runtime::field_of(runtime::client_protocol_version)) {
    throw MalformedLine(fmt::format(
        "the member speaks version {0} of the client protocol; start with hello, {0}, HOST and PID "
        "between tabs",
        runtime::client_protocol_version));
  }
  const std::string host = line.text(2);
  if (host.size() > runtime::max_host_bytes || printable(host) != host) {
    throw MalformedLine(fmt::format("give a host of up to {} bytes with no control character",
                                    runtime::max_host_bytes));
  }
  if (const std::string why = port_ != nullptr ? port_->refusal_of(client.channel) : "";
      !why.empty()) {
    throw MalformedLine(why);
  }
  client.loans.introduce(host, std::to_string(line.number(3)));
  client.greeted = true;
  client.channel.queue(runtime::line_of("hello", runtime::client_protocol_version, lender_.lease));
}

void Clients::report_drop(const std::string& peer, const std::string& why) {
  if (lease_time() < reports_from_) return;
  reports_from_ = lease_time() + report_period;
  lender_.say(fmt::format("dropped a client on {}: {}", peer.empty() ? "this machine" : peer, why));
}

void Clients::settle(Client& client) {
  runtime::Channel& channel = client.channel;
  channel.flush();
  const Time now = lease_time();
  if (!channel.open()) {
    client.loans.disconnect(now);
    on_end_(client.id);
  }
  users_ -= client.counts_as_user ? 1U : 0U;
  client.counts_as_user = !client.loans.empty();
  users_ += client.counts_as_user ? 1U : 0U;
  if (!channel.open() && client.loans.empty()) {
    timers_.erase({client.due, client.id});
    clients_.erase(ClientId{client.id});
    return;
  }

  const bool throttled = is_throttled(client, now);
  const std::uint32_t events = (throttled ? 0U : EPOLLIN) | (channel.unsent() > 0 ? EPOLLOUT : 0U);
  if (channel.open() && std::exchange(client.polled_events, events) != events) {
    poll_for(EPOLL_CTL_MOD, channel.descriptor(), events, fmt::underlying(client.id));
  }
  // A timer that is too early does no harm, so it is not moved at each renewal.
  const Time due =
      std::min({client.loans.next_check(now), throttled ? client.window_end : Time::max(),
                client.greeted ? Time::max() : client.heard_at + hello_limit});
  if (due >= client.due) return;
  timers_.erase({client.due, client.id});
  timers_.emplace(client.due = due, client.id);
}

}  // namespace ringcheck::run

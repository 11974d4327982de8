#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "impl/commands/serve/loans.hpp"
#include "impl/commands/serve/member_socket.hpp"
#include "impl/lock/client/client_port.hpp"

// A member's connections to its clients, within the limits of docs/client-protocol.md. Each step
// touches only the clients that have something to do, so one that waits costs nothing.

namespace ringcheck::run {

struct Client {
  Client(Lender& lender, ClientId number, runtime::Channel connection, bool over_tcp)
      : id(number), channel(std::move(connection)), loans(lender, id, channel, over_tcp) {}

  const ClientId id;
  runtime::Channel channel;
  Loans loans;
  bool greeted = false;
  std::size_t open_inquiries = 0;

  // For `Clients` alone.
  Time heard_at = lease_time();  ///< Before its `hello`, when it connected.
  Time window_end{};
  std::size_t lines_in_window = 0;
  std::uint32_t polled_events = 0;
  Time due = Time::max();
  bool counts_as_user = false;
};

class Clients {
 public:
  /// It may throw `MalformedLine`, which ends the connection.
  using Handler = std::function<void(Client&, const runtime::Line&)>;

  /// The three must outlive it. `handle` gets each line after a client's `hello`, and `on_end`
  /// is called at least once when its connection has ended.
  Clients(Lender& lender, const MemberSocket& socket, runtime::ClientPort* port, Handler handle,
          std::function<void(ClientId)> on_end);

  /// Has `serve` also return when `descriptor` is readable.
  void wake_for(int descriptor);
  /// Waits until `deadline` at most, and serves what has come or is due. Returns whether one of the
  /// descriptors of `wake_for` is readable.
  bool serve(Time deadline);
  [[nodiscard]] Client& at(ClientId id) { return clients_.at(id); }
  /// Calls `change` on a client, if it is still there, and sends what that has queued.
  void update(ClientId id, const std::function<void(Client&)>& change);
  void update_all(const std::function<void(Client&)>& change);

  /// How many hold or wait for a lock, and how many may.
  [[nodiscard]] std::size_t users() const { return users_; }
  [[nodiscard]] std::size_t room() const { return room_; }

 private:
  void poll_for(int operation, int descriptor, std::uint32_t events, std::uint64_t key);
  void poll_listeners(int operation, std::uint32_t events);
  void accept(bool over_tcp);
  /// Closes the connection that is least likely to be missed. Returns false if there is none.
  bool make_room();
  void read(Client& client);
  void greet(Client& client, const runtime::Line& line);
  void report_drop(const std::string& peer, const std::string& why);
  /// Sends its answers, and brings its timer and its polling up to date. It may erase the client.
  void settle(Client& client);

  Lender& lender_;
  const MemberSocket& socket_;
  runtime::ClientPort* port_;
  const Handler handle_;
  const std::function<void(ClientId)> on_end_;
  const std::size_t room_;
  const FileDescriptor poller_;

  std::unordered_map<ClientId, Client> clients_;
  std::set<std::pair<Time, ClientId>> timers_;
  std::uint64_t last_id_;
  std::size_t users_ = 0;
  Time accepts_from_ = Time::max();  ///< Set while it takes no connections.
  Time reports_from_{};
};

}  // namespace ringcheck::run

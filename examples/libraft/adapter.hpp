// One server of libraft as a node. The library reaches the network, the disk and the clock through
// the function pointers of `raft_io`, and this class stands behind those.

#pragma once

#include <deque>
#include <list>
#include <stdexcept>
#include <string>
#include <utility>

#include "values.hpp"

namespace libraft {

struct Config {
  raft_term last_term = 3;
  raft_index last_index = 2;
  bool slow_writes = false;
  bool forgets_vote = false;
};

class Server {
 public:
  using Message = libraft::Message;
  using Out = ringcheck::Effects<Message>;

  Server(const ringcheck::Setup& setup, const Config& config)
      : self_(setup.self), others_(setup.others()), config_(config) {
    connect_disk();
    connect_network_and_clock();
    fsm_.version = 1;
    fsm_.apply = [](raft_fsm*, const raft_buffer*, void** result) {
      *result = nullptr;
      return 0;
    };
    check(raft_init(&raft_, &io_, &fsm_, id_of(self_), address_of(self_).c_str()));
    raft_set_heartbeat_timeout(&raft_, heartbeat_timeout);
    raft_set_election_timeout(&raft_, election_timeout);
  }
  // The library points to this object, so it cannot be copied or moved.
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { raft_close(&raft_, nullptr); }

  // By now a restarted node has its `disk` back.
  void start(Out& out) {
    check(raft_start(&raft_));
    settle(out);
  }

  // Actions. Time passes only in the first two.

  bool can_time_out() const { return leads() || raft_.current_term < config_.last_term; }
  void time_out(Out& out) {
    const bool served = serves();
    tick(2 * raft_time{election_timeout}, out);
    // A leader that has heard from a majority only forgets that it has, and steps down at its next
    // timeout. Going straight on to that saves more than half of the states.
    if (served && leads()) tick(election_timeout, out);
  }

  bool leads() const { return raft_.state == RAFT_LEADER; }
  void heartbeat(Out& out) { tick(heartbeat_timeout, out); }

  bool can_submit() const { return serves() && log().size() < config_.last_index; }
  void submit(Out& out) {
    const raft_buffer command = payload();
    check(raft_apply(&raft_, &commands_.emplace_back(), &command, 1, nullptr));
    settle(out);
  }

  NodeSet transferees() const {
    return serves() && raft_.current_term < config_.last_term ? others_ : NodeSet{};
  }
  void transfer(NodeId to, Out& out) {
    check(raft_transfer(&raft_, &transfer_, id_of(to), nullptr));
    settle(out);
  }

  bool is_writing() const { return !writes_.empty(); }
  void finish_write(Out& out) {
    complete_write();
    settle(out);
  }

  // Messages

  void receive(NodeId from, const RequestVote& m, Out& out) {
    raft_message message = of_type(RAFT_IO_REQUEST_VOTE);
    message.request_vote = {m.term, id_of(from), m.last_index, m.last_term, m.disrupt, false};
    deliver(from, message, out);
  }
  void receive(NodeId from, const VoteResult& m, Out& out) {
    raft_message message = of_type(RAFT_IO_REQUEST_VOTE_RESULT);
    message.request_vote_result = {m.term, m.granted, raft_tribool_false};
    deliver(from, message, out);
  }
  void receive(NodeId from, const Append& m, Out& out) {
    // The library asserts this. Debian's build has no assertions, and would corrupt the heap.
    if (leads() && m.term == raft_.current_term) throw std::logic_error("two leaders in one term");
    raft_message message = of_type(RAFT_IO_APPEND_ENTRIES);
    message.append_entries = {m.term,
                              m.prev_index,
                              m.prev_term,
                              m.commit,
                              allocate(m.prev_index + 1, m.entries),
                              static_cast<unsigned>(m.entries.size())};
    receiving_ = m;
    deliver(from, message, out);
    receiving_.reset();
  }
  void receive(NodeId from, const AppendResult& m, Out& out) {
    raft_message message = of_type(RAFT_IO_APPEND_ENTRIES_RESULT);
    message.append_entries_result = {m.term, m.rejected, m.last_index};
    deliver(from, message, out);
  }
  void receive(NodeId from, const TimeoutNow& m, Out& out) {
    raft_message message = of_type(RAFT_IO_TIMEOUT_NOW);
    message.timeout_now = {m.term, m.last_index, m.last_term};
    deliver(from, message, out);
  }

  /// Follows each pointer, and reads only the part of the union that is in use.
  State checked_state() const {
    State state{.self = self_,
                .role = static_cast<Role>(raft_.state),
                .term = raft_.current_term,
                .vote = node_of(raft_.voted_for),
                .log = log(),
                .commit = raft_.commit_index,
                .applied = raft_.last_applied,
                .stored = raft_.last_stored,
                .disk = disk};
    if (state.role == Role::follower)
      state.leader = node_of(raft_.follower_state.current_leader.id);
    if (state.role == Role::candidate) state.disrupt = raft_.candidate_state.disrupt_leader;
    for (const NodeId node : NodeSet::first(raft_.configuration.n)) {
      if (state.role == Role::candidate && raft_.candidate_state.votes[node.index()]) {
        state.votes.insert(node);
      }
      if (state.role != Role::leader) continue;
      const raft_progress& it = raft_.leader_state.progress[node.index()];
      state.progress.push_back({it.state, it.next_index, it.match_index, it.recent_recv,
                                now_ - it.last_send >= heartbeat_timeout});
    }
    if (raft_.transfer != nullptr) {
      state.transferee = node_of(raft_.transfer->id);
      state.transferee_told = raft_.transfer->send.data != nullptr;
    }
    for (const PendingWrite& pending : writes_) state.writes.push_back(pending.write);
    return state;
  }

  Disk disk;

 private:
  // No run has enough heartbeats to add up to an election timeout, and `time_out` passes even the
  // longest that `random` could give. So the clock and the timers need no place in the description.
  static constexpr unsigned heartbeat_timeout = 1;
  static constexpr unsigned election_timeout = 1'000'000'000;

  struct PendingSend {
    raft_id to;
    Message message;
    raft_io_send* request;
    raft_io_send_cb done;
  };
  struct PendingWrite {
    Write write;
    raft_io_append* request = nullptr;
    raft_io_append_cb done = nullptr;
  };

  static Server& owner(raft_io* io) { return *static_cast<Server*>(io->impl); }

  void connect_disk() {
    io_.load = [](raft_io* io, raft_term* term, raft_id* vote, raft_snapshot** snapshot,
                  raft_index* first, raft_entry** entries, std::size_t* count) {
      const Disk& saved = owner(io).disk;
      *term = saved.term;
      *vote = saved.vote ? id_of(*saved.vote) : 0;
      *snapshot = nullptr;
      *first = 1;
      *entries = owner(io).allocate(1, saved.log);
      *count = saved.log.size();
      return 0;
    };
    io_.set_term = [](raft_io* io, raft_term term) {
      owner(io).disk.term = term;
      owner(io).disk.vote.reset();
      return 0;
    };
    io_.set_vote = [](raft_io* io, raft_id vote) {
      if (!owner(io).config_.forgets_vote) owner(io).disk.vote = node_of(vote);
      return 0;
    };
    io_.append = [](raft_io* io, raft_io_append* request, const raft_entry* entries, unsigned count,
                    raft_io_append_cb done) {
      const Write write{.entries = terms_of(entries, count), .cause = owner(io).receiving_};
      owner(io).writes_.push_back({write, request, done});
      return 0;
    };
    io_.truncate = [](raft_io* io, raft_index from) {
      owner(io).writes_.push_back({Write{.truncate_from = from}});
      return 0;
    };
  }

  void connect_network_and_clock() {
    io_.version = 1;
    io_.impl = this;
    io_.init = [](raft_io*, raft_id, const char*) { return 0; };
    io_.start = [](raft_io* io, unsigned, raft_io_tick_cb on_tick, raft_io_recv_cb on_message) {
      owner(io).on_tick_ = on_tick;
      owner(io).on_message_ = on_message;
      return 0;
    };
    io_.send = [](raft_io* io, raft_io_send* request, const raft_message* m, raft_io_send_cb done) {
      owner(io).sends_.push_back({m->server_id, value_of(*m), request, done});
      return 0;
    };
    io_.time = [](raft_io* io) { return owner(io).now_; };
    io_.random = [](raft_io*, int least, int) { return least; };
    // The library frees a request when it is told of its end.
    io_.close = [](raft_io* io, raft_io_close_cb closed) {
      while (owner(io).is_writing()) owner(io).complete_write();
      while (!owner(io).sends_.empty()) owner(io).complete_send();
      closed(io);
    };
  }

  void tick(raft_time passed, Out& out) {
    now_ += passed;
    on_tick_(&io_);
    settle(out);
  }
  void deliver(NodeId from, raft_message& message, Out& out) {
    const std::string address = address_of(from);
    message.server_id = id_of(from);
    message.server_address = address.c_str();
    on_message_(&io_, &message);
    settle(out);
  }

  /// Ends the requests that the library has made. It must not be called back from inside one.
  void settle(Out& out) {
    while (!config_.slow_writes && is_writing()) complete_write();
    while (!sends_.empty()) {
      const std::optional<NodeId> to = node_of(sends_.front().to);
      if (!to) throw std::logic_error("libraft sent a message to server 0, which does not exist");
      out.send(*to, sends_.front().message);
      complete_send();
    }
    if (raft_.state == RAFT_UNAVAILABLE) throw std::logic_error("libraft shut itself down");
  }
  void complete_send() {
    const PendingSend send = std::move(sends_.front());
    sends_.pop_front();
    if (send.done != nullptr) send.done(send.request, 0);
  }
  void complete_write() {
    const auto [write, request, done] = std::move(writes_.front());
    writes_.pop_front();
    if (write.truncate_from) disk.log.resize(*write.truncate_from - 1);
    disk.log.insert(disk.log.end(), write.entries.begin(), write.entries.end());
    if (done != nullptr) done(request, 0);
  }

  bool serves() const { return leads() && raft_.transfer == nullptr; }
  Log log() const {
    Log terms;
    const raft_log& ring = raft_.log;
    for (std::size_t at = ring.front; at != ring.back; at = (at + 1) % ring.size) {
      terms.push_back(ring.entries[at].term);
    }
    return terms;
  }

  // Between the library's types and ours. Its ids start at 1, and 0 is nobody.

  static raft_id id_of(NodeId node) { return node.index() + 1; }
  static std::string address_of(NodeId node) { return std::to_string(id_of(node)); }
  static std::optional<NodeId> node_of(raft_id id) {
    return id == 0 ? std::nullopt : std::optional{NodeId{id - 1}};
  }
  static void check(int status) {
    if (status != 0) throw std::runtime_error(raft_strerror(status));
  }
  static raft_message of_type(unsigned short type) {
    raft_message message{};
    message.type = type;
    return message;
  }
  static Log terms_of(const raft_entry* entries, unsigned count) {
    Log terms;
    for (unsigned i = 0; i < count; ++i) terms.push_back(entries[i].term);
    return terms;
  }
  static Message value_of(const raft_message& message) {
    switch (message.type) {
      case RAFT_IO_REQUEST_VOTE: {
        const auto& m = message.request_vote;
        return RequestVote{m.term, m.last_log_index, m.last_log_term, m.disrupt_leader};
      }
      case RAFT_IO_REQUEST_VOTE_RESULT:
        return VoteResult{message.request_vote_result.term,
                          message.request_vote_result.vote_granted};
      case RAFT_IO_APPEND_ENTRIES: {
        const auto& m = message.append_entries;
        return Append{m.term, m.prev_log_index, m.prev_log_term, m.leader_commit,
                      terms_of(m.entries, m.n_entries)};
      }
      case RAFT_IO_APPEND_ENTRIES_RESULT: {
        const auto& m = message.append_entries_result;
        return AppendResult{m.term, m.rejected, m.last_log_index};
      }
      case RAFT_IO_TIMEOUT_NOW: {
        const auto& m = message.timeout_now;
        return TimeoutNow{m.term, m.last_log_index, m.last_log_term};
      }
      default:
        throw std::logic_error("this adapter has no snapshots");
    }
  }

  /// The encoded configuration, which the first entry needs. Nothing reads a command, so it will do
  /// for those too. The library frees it.
  raft_buffer payload() const {
    raft_configuration servers;
    raft_configuration_init(&servers);
    for (const NodeId node : NodeSet::first(others_.size() + 1)) {
      check(raft_configuration_add(&servers, id_of(node), address_of(node).c_str(), RAFT_VOTER));
    }
    raft_buffer buffer{};
    check(raft_configuration_encode(&servers, &buffer));
    raft_configuration_close(&servers);
    return buffer;
  }
  /// The entries from index `first` on, as one batch. The library frees them.
  raft_entry* allocate(raft_index first, const Log& terms) const {
    if (terms.empty()) return nullptr;
    auto* entries = static_cast<raft_entry*>(raft_calloc(terms.size(), sizeof(raft_entry)));
    const raft_buffer batch = payload();
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const auto type = static_cast<unsigned short>(first + i == 1 ? RAFT_CHANGE : RAFT_COMMAND);
      entries[i] = {terms[i], type, batch, batch.base};
    }
    return entries;
  }

  NodeId self_;
  NodeSet others_;
  Config config_;
  raft_io io_{};
  raft_fsm fsm_{};
  struct raft raft_{};
  raft_io_tick_cb on_tick_ = nullptr;
  raft_io_recv_cb on_message_ = nullptr;
  raft_time now_ = election_timeout;
  std::deque<PendingSend> sends_;
  std::deque<PendingWrite> writes_;
  std::optional<Append> receiving_;
  std::list<struct raft_apply> commands_;
  struct raft_transfer transfer_{};
};

}  // namespace libraft

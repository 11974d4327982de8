#include <fmt/format.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <mutex>
#include <system_error>
#include <utility>

#include <ringcheck/transport.hpp>

#include "impl/lock/transport/address.hpp"
#include "impl/lock/transport/limits.hpp"

// The link from node I to node J is the list PREFIX:I:J. A member pushes on one connection and
// blocks in BLPOP on another.

namespace ringcheck {
namespace runtime {
namespace {

using SteadyClock = std::chrono::steady_clock;
using Reply = std::unique_ptr<redisReply, decltype([](redisReply* it) { freeReplyObject(it); })>;
using Context = std::unique_ptr<redisContext, decltype([](redisContext* it) { redisFree(it); })>;

/// A connection that never blocks. hiredis connects, formats and parses, but the bytes are written
/// here, since its own `write` would raise SIGPIPE in the application.
class Session {
 public:
  Session() = default;
  Session(const Address& server, const std::string& password)
      : context_(redisConnectNonBlock(server.host.c_str(), server.port)) {
    if (!context_) throw std::bad_alloc{};
    if (context_->err != 0) failure_ = context_->errstr;
    if (!password.empty()) command({"AUTH", password});
    command({"PING"});
  }

  [[nodiscard]] bool open() const { return context_ && failure_.empty(); }
  [[nodiscard]] const std::string& failure() const { return failure_; }
  [[nodiscard]] std::ptrdiff_t unanswered() const { return unanswered_; }
  [[nodiscard]] std::size_t backlog() const { return unsent_.size(); }
  [[nodiscard]] pollfd interest() const {
    return {open() ? context_->fd : -1, static_cast<short>(POLLIN | (backlog() > 0 ? POLLOUT : 0)),
            0};
  }

  void command(const std::vector<std::string_view>& words) {
    std::vector<const char*> starts;
    std::vector<std::size_t> sizes;
    for (const std::string_view word : words) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    char* text = nullptr;
    const auto size =
        redisFormatCommandArgv(&text, static_cast<int>(words.size()), starts.data(), sizes.data());
    if (size < 0) throw std::bad_alloc{};
    unsent_.append(text, static_cast<std::size_t>(size));
    redisFreeCommand(text);
    if (unanswered_++ == 0) last_progress_ = SteadyClock::now();
  }

  void flush() {
    if (!open() || unsent_.empty()) return;
    const ssize_t sent = ::send(context_->fd, unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      unsent_.erase(0, static_cast<std::size_t>(sent));
    } else if (errno != EAGAIN && errno != EINTR) {
      failure_ = std::generic_category().message(errno);
    }
  }

  /// Does what `poll` found possible, and returns the replies that are whole.
  std::vector<Reply> advance(const pollfd& found) {
    std::vector<Reply> replies;
    flush();
    if (open() && (found.revents & ~POLLOUT) != 0) redisBufferRead(context_.get());
    void* parsed = nullptr;
    while (open() && redisGetReplyFromReader(context_.get(), &parsed) == REDIS_OK && parsed) {
      const Reply& reply = replies.emplace_back(static_cast<redisReply*>(parsed));
      if (reply->type == REDIS_REPLY_ERROR) failure_ = reply->str;
      --unanswered_;
      last_progress_ = SteadyClock::now();
    }
    if (!open()) return {};
    if (context_->err != 0) {
      failure_ = context_->errstr;
    } else if (context_->reader->len - context_->reader->pos > 2 * Transport::max_frame) {
      failure_ = fmt::format("a frame is over {} bytes", Transport::max_frame);
    } else if (unanswered_ > 0 && SteadyClock::now() - last_progress_ > patience) {
      failure_ = "it does not answer";
    }
    return replies;
  }

 private:
  Context context_;
  std::string failure_;
  std::string unsent_;
  std::ptrdiff_t unanswered_ = 0;
  SteadyClock::time_point last_progress_;
};

/// Waits until `session` has all its replies, has failed, or `limit` is over.
void settle(Session& session, std::chrono::milliseconds limit) {
  const auto end = SteadyClock::now() + limit;
  while (session.open() && session.unanswered() > 0 && SteadyClock::now() < end) {
    pollfd interest = session.interest();
    ::poll(&interest, 1, static_cast<int>(redial_pause.count()));
    session.advance(interest);
  }
}

class RedisTransport final : public Transport {
 public:
  explicit RedisTransport(const RedisOptions& options)
      : Transport(checked_id(options.id, options.nodes), options.nodes),
        server_(parse_address(options.server)),
        password_(options.password),
        pusher_(server_, password_) {
    for (std::size_t other = 0; other < nodes(); ++other) {
      outgoing_.push_back(fmt::format("{}:{}:{}", options.prefix, options.id, other));
      incoming_.push_back(fmt::format("{}:{}:{}", options.prefix, other, options.id));
    }
    turns_.assign(incoming_.begin(), incoming_.end());
    settle(pusher_, 2 * patience);
    if (!pusher_.open()) {
      throw LockError(
          fmt::format("cannot use Redis at {}: {}; check the address, the server and its password",
                      server_.text(), pusher_.failure()));
    }
    bell_ = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  }

  ~RedisTransport() override {
    settle(pusher_, farewell_limit);
    ::close(bell_);
  }

  void send(NodeId to, std::string_view frame) override {
    const std::string& list = outgoing_.at(to.index());
    const std::lock_guard held{mutex_};
    if (!pusher_.open() || pusher_.backlog() >= backlog_limit) return;
    pusher_.command({"RPUSH", list, frame});
    // The list of a member that is down must neither grow for ever nor outlive the cluster.
    pusher_.command({"LTRIM", list, "-256", "-1"});
    pusher_.command({"EXPIRE", list, "60"});
    pusher_.flush();
    if (pusher_.backlog() > 0) wake();
  }

  void poll(std::chrono::nanoseconds limit, Receiver& receiver) override {
    if (!reconnect(receiver)) limit = std::min<std::chrono::nanoseconds>(limit, redial_pause);
    if (popper_.open()) pop();

    std::unique_lock held{mutex_};
    std::array<pollfd, 3> interests{{pusher_.interest(), popper_.interest(), {bell_, POLLIN, 0}}};
    held.unlock();
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
        std::clamp<std::chrono::nanoseconds>(limit, {}, patience));
    ::poll(interests.data(), interests.size(), static_cast<int>(wait.count()));
    if (eventfd_t rings = 0; interests[2].revents != 0) ::eventfd_read(bell_, &rings);
    held.lock();
    pusher_.advance(interests[0]);
    held.unlock();

    for (const Reply& reply : popper_.advance(interests[1])) {
      if (reply->type == REDIS_REPLY_ARRAY && reply->elements == 2) deliver(*reply, receiver);
    }
  }

  void wake() override { ::eventfd_write(bell_, 1); }

 private:
  /// Returns whether both sessions are open.
  bool reconnect(Receiver& receiver) {
    std::unique_lock held{mutex_};
    const bool pusher_open = pusher_.open();
    if (pusher_open && popper_.open()) return true;
    const std::string cause = pusher_open ? popper_.failure() : pusher_.failure();
    held.unlock();

    if (SteadyClock::now() < next_dial_) return false;
    next_dial_ = SteadyClock::now() + redial_pause;
    if (!cause.empty() && std::exchange(last_trouble_, cause) != cause) {
      receiver.trouble(fmt::format("cannot use Redis at {}: {}", server_.text(), cause));
    }
    if (!popper_.open()) popper_ = Session{server_, password_};
    if (!pusher_open) {
      Session fresh{server_, password_};
      held.lock();
      pusher_ = std::move(fresh);
    }
    return false;
  }

  void pop() {
    // The server runs these in order, so a burst of frames comes in one round trip.
    constexpr std::ptrdiff_t pops_ahead = 64;
    if (popper_.unanswered() > pops_ahead / 2) return;
    while (popper_.unanswered() < pops_ahead) {
      // BLPOP serves the first list that has a frame, so they take turns to be first.
      std::ranges::rotate(turns_, turns_.begin() + 1);
      std::vector<std::string_view> words{"BLPOP"};
      words.insert(words.end(), turns_.begin(), turns_.end());
      words.emplace_back("1");  // In seconds: short, so that silence means a dead connection.
      popper_.command(words);
    }
    popper_.flush();
  }

  void deliver(const redisReply& popped, Receiver& receiver) {
    const auto text = [&](std::size_t place) {
      return std::string_view{popped.element[place]->str, popped.element[place]->len};
    };
    const auto list = std::ranges::find(incoming_, text(0));
    if (list == incoming_.end() || text(1).size() > max_frame) return;
    const NodeId from{static_cast<std::size_t>(list - incoming_.begin())};
    if (receiver.receive(from, text(1))) last_trouble_.clear();
  }

  Address server_;
  std::string password_;
  std::vector<std::string> outgoing_;
  std::vector<std::string> incoming_;
  int bell_ = -1;

  std::mutex mutex_;  ///< Guards `pusher_`. The rest belongs to the polling thread.
  Session pusher_;
  Session popper_;
  std::vector<std::string_view> turns_;
  SteadyClock::time_point next_dial_;
  std::string last_trouble_;
};

}  // namespace
}  // namespace runtime

std::unique_ptr<Transport> redis_transport(const RedisOptions& options) {
  return std::make_unique<runtime::RedisTransport>(options);
}

}  // namespace ringcheck

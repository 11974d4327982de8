#include "impl/lock/runtime.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <random>
#include <utility>

namespace ringcheck::runtime {
namespace {

static_assert(max_frame_bytes <= Transport::max_frame);

/// A thread polls for itself after this many acquires that each began within `short_break` of the
/// last entry. When it stops asking, the I/O thread takes over within two `stand_by_time`s.
constexpr std::uint64_t long_streak = 4;
constexpr std::chrono::microseconds short_break{200};
constexpr std::chrono::milliseconds stand_by_time{1};

}  // namespace

LockRuntime::LockRuntime(AnyModel protocol, std::unique_ptr<Transport> transport,
                         LockOptions options)
    : protocol_(std::move(protocol)),
      on_event_(std::move(options.on_event)),
      transport_(std::move(transport)),
      state_file_(std::in_place, options.state_dir, transport_->self()),
      member_(
          {.protocol = &protocol_.descriptor(),
           .self = transport_->self(),
           .nodes = transport_->nodes(),
           .cluster = options.name,
           .lease = std::clamp<std::chrono::milliseconds>(options.lease, {}, std::chrono::years{1}),
           .seed = std::random_device{}(),
           .keep_log = !options.log_dir.empty()},
          state_file_->read(), boot_time()) {
  if (!options.log_dir.empty()) {
    log_.emplace(options.log_dir, protocol_.descriptor(), transport_->self(), transport_->nodes());
  }
  transport_->wake();  // Its first use binds it to this process, even if nothing is sent yet.
  const Held held{mutex_};
  // The first write is made here, so that a disk that refuses it fails the constructor.
  apply(member_.wake(boot_time()));
  if (const auto first = std::exchange(to_store_, std::nullopt)) {
    state_file_->write(*first);
    apply(member_.stored(boot_time()));
  }
  if (!stopped_.empty()) throw LockError(stopped_);
  io_thread_ = std::thread{&LockRuntime::run_io_thread, this};
  io_thread_id_ = io_thread_.get_id();
}

std::optional<std::uint64_t> LockRuntime::acquire(const Deadline& deadline,
                                                  const std::stop_token& cancel) {
  if (inherited()) {
    throw LockError("this lock belongs to the process that called fork(); make a new one here");
  }
  const std::stop_callback interrupt{cancel, [this] {
                                       const Held held{mutex_};
                                       turn_changed_.notify_all();
                                       answered_.notify_all();
                                       if (polling_until_) transport_->wake();
                                     }};
  Held held{mutex_};
  const Time start = boot_time();
  streak_ = start < last_entry_ + short_break ? streak_ + 1 : 0;

  const std::thread::id me = std::this_thread::get_id();
  const auto my_turn = [&] { return queue_.front() == me && !taken_; };
  const auto wanted = [&] { return stopped_.empty() && !cancel.stop_requested(); };
  queue_.push_back(me);
  for (Time now = start; !my_turn() && wanted(); now = boot_time()) {
    const Time end = deadline(now);
    if (now >= end) break;
    turn_changed_.wait_for(held, wait_between(now, end));
  }
  const bool granted = my_turn() && wanted() && await_grant(held, deadline, cancel);
  std::erase(queue_, me);
  if (granted) {
    watchdog_.begin(member_.held_until());
    taken_ = true;
    return grant_;
  }
  turn_changed_.notify_all();
  if (!stopped_.empty()) throw LockError(stopped_);
  return std::nullopt;
}

bool LockRuntime::await_grant(Held& held, const Deadline& deadline, const std::stop_token& cancel) {
  polls_itself_ = streak_ >= long_streak;
  stand_by_ |= polls_itself_;
  // A thread whose node keeps the token is granted at once, but must still poll, or it would never
  // hear that others want the lock.
  bool has_polled = false;
  Time now = boot_time();
  while (stopped_.empty()) {
    // A grant that has outlived its lease is void, and this call asks again after the lapse.
    if (grant_ && now >= member_.held_until()) apply(member_.wake(now));
    if (!grant_ && stopped_.empty()) apply(member_.acquire(now));
    const Time end = grant_ ? now : deadline(now);
    const bool over = now >= end || cancel.stop_requested() || !stopped_.empty();
    const bool may_poll = polls_itself_ && !polling_until_ && stopped_.empty();
    if (over && (has_polled || !may_poll)) break;
    if (may_poll) {
      poll(held, over ? now : end);
      has_polled = true;
    } else {
      answered_.wait_for(held, wait_between(now, end));
    }
    now = boot_time();
  }
  polls_itself_ = false;
  if (io_thread_waits_) io_thread_called_.notify_one();
  if (grant_) {
    last_entry_ = now;
  } else if (stopped_.empty()) {
    apply(member_.cancel(now));
  }
  return grant_.has_value();
}

void LockRuntime::release() noexcept {
  if (inherited()) return;
  watchdog_.end();
  const Held held{mutex_};
  if (grant_) apply(member_.release(boot_time(), *grant_));
  grant_.reset();
  taken_ = false;
  turn_changed_.notify_all();
}

bool LockRuntime::holds() { return !inherited() && watchdog_.valid(); }

std::stop_token LockRuntime::loss() {
  if (!inherited()) return watchdog_.lost();
  std::stop_source lost;
  lost.request_stop();
  return lost.get_token();
}

void LockRuntime::close() noexcept {
  if (inherited()) return;
  Held held{mutex_};
  if (stopped_.empty()) apply(member_.close(boot_time()));
  stop("the lock is closed");
  // From a callback, a thread cannot wait for itself. The destructor of `Lock` does the rest.
  if (std::this_thread::get_id() == io_thread_id_ || watchdog_.is_this_thread()) return;
  held.unlock();

  const std::lock_guard closing{closing_};
  if (io_thread_.joinable()) io_thread_.join();
  watchdog_.join();
  held.lock();
  turn_changed_.wait(held, [&] { return queue_.empty(); });
  transport_.reset();
  log_.reset();
  state_file_.reset();
}

bool LockRuntime::receive(NodeId from, std::string_view frame) {
  const Held held{mutex_};
  if (!stopped_.empty()) return true;
  const Output& output = member_.receive(boot_time(), frame);
  const bool refused = !output.refusal.empty();
  if (refused && std::exchange(last_refusal_, output.refusal) != output.refusal) {
    emit(LockEvent::Kind::trouble,
         fmt::format("{} (it came as from node {})", output.refusal, from.index()));
  }
  apply(output);
  return !refused;
}

void LockRuntime::trouble(std::string text) {
  const Held held{mutex_};
  emit(LockEvent::Kind::trouble, std::move(text));
}

void LockRuntime::poll(Held& held, Time deadline) {
  const Time now = boot_time();
  if (member_.next_wake() <= now) {
    apply(member_.wake(now));
    deadline = now;  // That may have left the caller something to do.
  }
  const Duration limit = wait_between(now, std::min(deadline, member_.next_wake()));
  polling_until_ = now + limit;
  held.unlock();
  try {
    transport_->poll(limit, *this);
    held.lock();
  } catch (const std::exception& error) {
    held.lock();
    fail(fmt::format("its transport has failed: {}", error.what()));
  }
  polling_until_.reset();
}

void LockRuntime::run_io_thread() {
  Held held{mutex_};
  while (!inherited()) {
    if (to_store_ || !events_.empty()) {
      run_deferred_work(held);
    } else if (!stopped_.empty()) {
      return;
    } else if (std::exchange(stand_by_, false)) {
      answered_.notify_all();
      io_thread_called_.wait_for(held, stand_by_time);
    } else if (polling_until_) {
      io_thread_waits_ = true;
      io_thread_called_.wait(held);
      io_thread_waits_ = false;
    } else {
      poll(held, never);
    }
  }
}

void LockRuntime::run_deferred_work(Held& held) {
  const auto state = std::exchange(to_store_, std::nullopt);
  const auto events = std::exchange(events_, {});
  held.unlock();
  watchdog_.signal_loss();  // So that a loss is signalled before the event that tells of it.
  for (const LockEvent& event : events) {
    if (!inherited()) on_event_(event);
  }
  if (inherited()) return;  // A callback has forked, and this is the child.
  try {
    if (state) state_file_->write(*state);
    held.lock();
    if (state && stopped_.empty()) apply(member_.stored(boot_time()));
  } catch (const std::exception& error) {
    if (!held) held.lock();
    fail(error.what());
  }
}

void LockRuntime::apply(const Output& output) noexcept {
  try {
    // Lease rule 4: the guard is invalid before a GOODBYE or a later incarnation can be heard of.
    if (output.lost) lose();
    if (taken_ && grant_) watchdog_.extend(member_.held_until());
    if (log_) {
      for (const log::Record& record : output.records) log_->write(record);
    }
    for (const FrameBatch::Slice& frame : output.frames.slices) {
      transport_->send(frame.to, output.frames.bytes(frame));
    }
  } catch (const std::exception& error) {
    return fail(error.what());
  }
  for (const Notice& notice : output.notices) emit_for(notice);
  if (output.store) {
    to_store_ = output.store;
    wake_io_thread();
  }
  if (output.granted) {
    grant_ = output.granted;
    answered_.notify_all();
  }
  if (!output.failure.empty()) fail(output.failure);
  if (polling_until_ && member_.next_wake() < *polling_until_) {
    polling_until_ = member_.next_wake();
    transport_->wake();
  }
}

void LockRuntime::emit_for(const Notice& notice) {
  using Kind = Notice::Kind;
  const auto lead = [&] {
    if (!std::exchange(leads_, true)) emit(LockEvent::Kind::elected, "is elected to lead the ring");
  };
  if (notice.kind == Kind::founded || notice.kind == Kind::joined) {
    in_ring_ = true;
    emit(LockEvent::Kind::joined, describe(notice));
  }
  if (notice.kind == Kind::founded || notice.kind == Kind::announced) lead();
  if (notice.kind == Kind::peer_down) emit(LockEvent::Kind::peer_down, describe(notice));
  if (!notice.ends_session()) return;
  leads_ = false;
  // Every cold start takes a lapse, which is not worth an event from a node that is in no ring.
  const bool routine = !std::exchange(in_ring_, false) && notice.kind == Kind::superseded;
  if (!routine && notice.kind != Kind::closed && notice.kind != Kind::failed) {
    emit(LockEvent::Kind::lapsed, describe(notice));
  }
}

void LockRuntime::emit(LockEvent::Kind kind, std::string text) {
  if (!on_event_ || !stopped_.empty()) return;
  events_.push_back({kind, std::move(text)});
  wake_io_thread();
}

void LockRuntime::lose() {
  grant_.reset();
  watchdog_.revoke();
}

void LockRuntime::stop(std::string reason) {
  if (!stopped_.empty()) return;
  stopped_ = std::move(reason);
  lose();
  turn_changed_.notify_all();
  answered_.notify_all();
  wake_io_thread();
}

void LockRuntime::fail(const std::string& reason) {
  emit(LockEvent::Kind::stopped, reason);
  stop(reason);
}

void LockRuntime::wake_io_thread() {
  io_thread_called_.notify_one();
  if (polling_until_) transport_->wake();
}

}  // namespace ringcheck::runtime

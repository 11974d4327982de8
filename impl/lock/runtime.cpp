#include "impl/lock/runtime.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cerrno>
#include <exception>
#include <random>
#include <system_error>
#include <utility>

namespace ringcheck::runtime {
namespace {

static_assert(max_frame_bytes <= Transport::max_frame);

/// When a thread that polls for itself stops asking, the I/O thread takes over within two of these.
constexpr std::chrono::milliseconds stand_by_time{1};

/// An error of the state file or the log has the system's own nested in it.
bool is_for_lack_of_space(const std::exception& error) try {
  std::rethrow_if_nested(error);
  return false;
} catch (const std::system_error& cause) {
  return cause.code().value() == ENOSPC || cause.code().value() == EDQUOT;
}

std::uint64_t random_seed() {
  std::random_device device;
  return std::uint64_t{device()} << 32 | device();
}

}  // namespace

LockRuntime::LockRuntime(AnyModel protocol, std::unique_ptr<Transport> transport,
                         LockOptions options)
    : protocol_(std::move(protocol)),
      on_event_(std::move(options.on_event)),
      transport_(std::move(transport)),
      state_file_(std::in_place, options.state_dir, transport_->self()),
      log_dir_(options.log_dir),
      max_log_bytes_(options.max_log_bytes),
      member_(
          {.protocol = &protocol_.descriptor(),
           .self = transport_->self(),
           .nodes = transport_->nodes(),
           .cluster = options.name,
           .lease = std::clamp<std::chrono::milliseconds>(options.lease, {}, std::chrono::years{1}),
           .seed = random_seed(),
           .keep_log = !options.log_dir.empty(),
           .lends_guards = options.lends_guards,
           .place = state_file_->place(),
           .wall_clock = [] { return std::chrono::system_clock::now(); }},
          state_file_->read(), lease_time()),
      has_names_(has_names(member_.settings())),
      events_(transport_->self(), lease_time()) {
  transport_->set_lock_name(options.name);
  open_log();
  transport_->wake();  // Its first use binds it to this process, even if nothing is sent yet.
  Held held{mutex_};
  // The first write is made here, so that a disk that refuses it fails the constructor.
  apply(member_.wake(lease_time()));
  if (const auto first = std::exchange(to_store_, std::nullopt)) {
    state_file_->write(*first);
    apply(member_.stored(lease_time()));
  }
  require_running();
  try {
    writer_thread_ = std::thread{&LockRuntime::run_writer_thread, this};
    io_thread_ = std::thread{&LockRuntime::run_io_thread, this};
  } catch (const std::system_error&) {
    held.unlock();
    close();  // The first of them may be running.
    throw;
  }
  io_thread_id_ = io_thread_.get_id();
}

void LockRuntime::require_names() const {
  if (has_names_) return;
  throw LockError(
      fmt::format("protocol '{}' cannot have named locks; use Ring, RingOnDemand or Coordinator, "
                  "or give it the hooks peer_down and ring_view",
                  protocol_.name()));
}

Time LockRuntime::serves_until() {
  const Held held{mutex_};
  const bool serves = stopped_.empty() && member_.standing() != Standing::joining;
  return serves ? member_.lease_end() : Time::min();
}

void LockRuntime::set_kept_until(Claim& claim, Time until, bool only_kept) {
  const Held held{mutex_};
  claim.kept_until = until;
  claim.only_kept = only_kept;
}

void LockRuntime::close() noexcept {
  if (inherited()) return;
  Held held{mutex_};
  // Lease rule 12: also after a failure, the member must note a guard that may outlive it.
  const Output& parting = member_.close(lease_time());
  if (stopped_.empty()) apply(parting);
  stop("the lock is closed");
  // From a callback, a thread cannot wait for itself. The destructor of `Lock` does the rest.
  if (std::this_thread::get_id() == io_thread_id_ || watchdog_.is_this_thread()) return;
  held.unlock();

  const std::lock_guard closing{closing_};
  if (io_thread_.joinable()) io_thread_.join();
  if (writer_thread_.joinable()) writer_thread_.join();  // The parting state must be written last.
  watchdog_.join();
  held.lock();
  unblocked_.wait(held, [&] { return blocked_ == 0; });
  transport_.reset();
  log_.reset();
  if (state_file_) store_parting_state(held);
  state_file_.reset();
}

// Lease rule 12. If the state file cannot make the next start wait, holding on to it does.
void LockRuntime::store_parting_state(Held& held) {
  const std::optional<StoredState> state = member_.parting_state();
  if (!state) return;
  const Time until = member_.silent_until();
  held.unlock();
  try {
    state_file_->write(*state);
  } catch (const std::exception&) {
    while (lease_time() < until) std::this_thread::sleep_for(wait_between(lease_time(), until));
  }
  held.lock();
}

bool LockRuntime::receive(NodeId from, std::string_view frame) {
  const Held held{mutex_};
  if (!stopped_.empty()) return true;
  const Output& output = member_.receive(lease_time(), frame);
  const bool refused = !output.refusal.empty();
  ++(refused ? counters_.frames_refused : counters_.frames_received);
  if (refused) {
    events_.add_limited(lease_time(), LockEvent::Kind::trouble,
                        fmt::format("{} (it came as from node {})", output.refusal, from.index()),
                        from);
  }
  std::optional<Packet> inquiry = output.inquiry;
  apply(output);
  if (inquiry && stopped_.empty()) handle_inquiry(std::move(*inquiry));
  return !refused;
}

void LockRuntime::trouble(std::string text) {
  const Held held{mutex_};
  if (!stopped_.empty()) return;
  events_.add_limited(lease_time(), LockEvent::Kind::trouble, std::move(text));
  if (!events_.empty()) wake_io_thread();
}

void LockRuntime::turned_away() {
  const Held held{mutex_};
  member_.note_refusal();
}

void LockRuntime::poll(Held& held, Time deadline, const Claim* claim) {
  const Time now = lease_time();
  if (member_.next_wake() <= now) {
    apply(member_.wake(now));
    deadline = now;  // That may have left the caller something to do.
  }
  const Duration limit = wait_between(now, std::min(deadline, member_.next_wake()));
  polling_until_ = now + limit;
  polling_thread_ = std::this_thread::get_id();
  polling_for_ = claim;
  held.unlock();
  try {
    transport_->poll(limit, *this);
    held.lock();
  } catch (const std::exception& error) {
    held.lock();
    fail(fmt::format("its transport has failed: {}", error.what()));
  }
  polling_until_.reset();
  polling_for_ = nullptr;
}

void LockRuntime::run_io_thread() {
  Held held{mutex_};
  const auto has_callbacks = [this] { return !events_.empty() || !ready_.empty(); };
  while (stopped_.empty() || has_callbacks()) {
    if (has_callbacks()) run_callbacks(held);
    if (inherited()) return;
    if (!stopped_.empty()) continue;
    const Time now = lease_time();
    if (!disk_full_) events_.explain_wait(member_, now);
    // It polls even if more callbacks are due, or a stream of them would cost it the lease.
    const Time due = has_callbacks() ? now : never;
    if (std::exchange(stand_by_, false)) {
      if (!polling_until_) offer_polling();
      io_thread_called_.wait_for(held, std::min<Duration>(stand_by_time, wait_between(now, due)));
    } else if (polling_until_) {
      io_thread_waits_ = true;
      io_thread_called_.wait_for(held, wait_between(now, due));
      io_thread_waits_ = false;
    } else {
      poll(held, due);
    }
  }
}

void LockRuntime::run_callbacks(Held& held) {
  const std::vector<LockEvent> events = events_.take();
  run_ready(held, [&] {
    for (const LockEvent& event : events) {
      if (on_event_ && !inherited()) on_event_(event);
    }
  });
}

// The member asks for one write at a time, so they reach the disk in order.
void LockRuntime::run_writer_thread() {
  Held held{mutex_};
  while (stopped_.empty()) {
    const Time now = lease_time();
    if (!to_store_) {
      writer_called_.wait(held);
    } else if (now < store_at_) {
      writer_called_.wait_for(held, wait_between(now, store_at_));
    } else {
      store(held);
    }
  }
}

void LockRuntime::store(Held& held) {
  const StoredState state = *to_store_;
  try {
    if (!log_) open_log();
    held.unlock();
    state_file_->write(state);
    held.lock();
    to_store_.reset();
    disk_full_ = false;
    if (stopped_.empty()) apply(member_.stored(lease_time()));
  } catch (const std::exception& error) {
    if (!held) held.lock();
    is_for_lack_of_space(error) ? report_full_disk() : fail(error.what());
  }
}

void LockRuntime::open_log() {
  if (log_dir_.empty()) return;
  log_.emplace(log_dir_, protocol_.descriptor(), transport_->self(), transport_->nodes(),
               max_log_bytes_);
}

void LockRuntime::report_full_disk() {
  const Time now = lease_time();
  disk_full_ = true;
  store_at_ = now + std::min<Duration>(member_.settings().lease, std::chrono::seconds{1});
  if (!stopped_.empty()) return;
  events_.add_limited(now, LockEvent::Kind::trouble,
                      "its disk is full; it keeps trying, and goes on once there is room");
  wake_io_thread();
}

void LockRuntime::apply(const Output& output) noexcept {
  perform(output);
  ask_for_next();
}

void LockRuntime::perform(const Output& output) noexcept {
  bool logged = false;
  try {
    // Lease rule 4: a guard is invalid before a GOODBYE or a later incarnation can be heard of.
    update_claims(output);
    if (std::exchange(extended_to_, member_.lease_end()) != member_.lease_end()) {
      watchdog_.extend(extended_to_);
    }
    logged = write_log(output);
    if (logged) counters_.frames_sent += output.frames.slices.size();
    for (const FrameBatch::Slice& frame : output.frames.slices) {
      if (logged) transport_->send(frame.to, output.frames.bytes(frame));
    }
  } catch (const std::exception& error) {
    return fail(error.what());
  }
  for (const Notice& notice : output.notices) note(notice);
  if (output.store) {
    to_store_ = output.store;
    writer_called_.notify_one();
  }
  if (!events_.empty()) wake_io_thread();
  if (!output.failure.empty()) return fail(output.failure);
  // No effect may leave that is not logged. The next session waits until the log is open again.
  if (!logged) return perform(member_.interrupt(lease_time()));
  if (polling_until_ && member_.next_wake() < *polling_until_) {
    polling_until_ = member_.next_wake();
    transport_->wake();
  }
}

bool LockRuntime::write_log(const Output& output) try {
  if (!log_) return true;
  for (const log::Record& record : output.records) log_->write(record);
  return true;
} catch (const std::exception& error) {
  if (!is_for_lack_of_space(error)) throw;
  log_.reset();
  report_full_disk();
  return false;
}

void LockRuntime::note(const Notice& notice) {
  using Kind = Notice::Kind;
  if (notice.kind == Kind::announced || notice.kind == Kind::frozen) ++counters_.view_changes;
  if (notice.ends_session() && notice.kind < Kind::closed) ++counters_.lapses;
  events_.add(notice);
}

void LockRuntime::stop(std::string reason) {
  if (!stopped_.empty()) return;
  stop_claims(std::move(reason));
  query_answered_.notify_all();
  writer_called_.notify_one();
}

void LockRuntime::fail(const std::string& reason) {
  if (stopped_.empty()) events_.add(LockEvent::Kind::stopped, reason);
  stop(reason);
}

void LockRuntime::wake_io_thread() {
  io_thread_called_.notify_one();
  if (polling_until_) transport_->wake();
}

}  // namespace ringcheck::runtime

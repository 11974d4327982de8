#include "model/semantics/user_call.hpp"

#include <fmt/format.h>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <memory>
#include <mutex>
#include <ringcheck/detail/show.hpp>
#include <set>
#include <thread>

#include "model/semantics/actions.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

/// A crash may have left the allocator locked. The process is then killed instead of hanging.
void require_working_allocator() {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  if (::timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return;
  const itimerspec limit{{}, {10, 0}};
  ::timer_settime(timer, 0, &limit, nullptr);
  // No cache of the thread serves a block of this size.
  void* volatile const block = std::malloc(4096);  // NOLINT(cppcoreguidelines-no-malloc)
  std::free(block);                                // NOLINT(cppcoreguidelines-no-malloc)
  ::timer_delete(timer);
}

}  // namespace

struct UserCall::Thread {
  static constexpr std::size_t signal_stack_bytes = 1 << 18;
  static inline std::mutex all_mutex;
  static inline std::set<Thread*> all;
  static inline thread_local Thread* own = nullptr;

  Thread() {
    // Endless recursion leaves no room on the thread's own stack for a signal handler to name it.
    ::sigaltstack(nullptr, &earlier_stack);
    const stack_t stack{signal_stack.get(), 0, signal_stack_bytes};
    ::sigaltstack(&stack, nullptr);
    const std::scoped_lock lock{all_mutex};
    all.insert(own = this);
  }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread() {
    // `exit` destroys this thread's objects without unwinding its stack. Its status could be 0,
    // which means a pass.
    if (const UserCall* const unfinished = call) {
      fmt::print(stderr, "no verdict: {}\n", printable(unfinished->describe("calls exit()")));
      std::_Exit(3);
    }
    ::sigaltstack(&earlier_stack, nullptr);
    const std::scoped_lock lock{all_mutex};
    all.erase(std::exchange(own, nullptr));
  }

  std::atomic<const UserCall*> call = nullptr;
  std::atomic<std::uint64_t> calls_begun = 0;
  /// The watching thread is reading `call`, which therefore must not end.
  std::atomic<bool> being_read = false;
  std::atomic<MadeUpInputs::By> made_up_by = MadeUpInputs::By::nobody;
  // These two belong to the watching thread.
  std::uint64_t calls_at_last_look = 0;
  unsigned looks_without_progress = 0;

  // These two say why a call was abandoned.
  int signal = 0;
  std::array<char, longest_shown_value> assertion{};

  stack_t earlier_stack{};
  std::unique_ptr<std::byte[]> signal_stack =
      std::make_unique_for_overwrite<std::byte[]>(signal_stack_bytes);
};

UserCall::Thread& UserCall::this_thread() {
  if (Thread::own != nullptr) return *Thread::own;
  thread_local Thread thread;
  return thread;
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `run` fills in `way_out_`.
UserCall::UserCall(std::string_view code, std::optional<NodeId> id, const detail::AnyNode* node,
                   const detail::Input* input)
    : thread_(this_thread()), code_(code), id_(id), node_(node), input_(input) {
  constexpr auto relaxed = std::memory_order_relaxed;
  thread_.calls_begun.store(thread_.calls_begun.load(relaxed) + 1, relaxed);
  thread_.call.store(this, std::memory_order_release);
  detail::node_found_down.reset();
}

UserCall::~UserCall() {
  thread_.call = nullptr;
  while (thread_.being_read) std::this_thread::yield();
}

void UserCall::abandon(int signal, const char* assertion) {
  const UserCall* const call = current();
  if (call == nullptr || !call->running_) return;
  call->running_ = false;
  call->thread_.signal = signal;
  auto& text = call->thread_.assertion;
  std::strncpy(text.data(), assertion != nullptr ? assertion : "", text.size() - 1);
  siglongjmp(call->way_out_, 1);
}

void UserCall::throw_abandoned() const {
  detail::active_abstraction = abstraction_;
  detail::active_handler = handler_;
  require_working_allocator();
  std::string outcome = thread_.assertion[0] != 0
                            ? fmt::format("fails the assertion {}", thread_.assertion.data())
                        : thread_.signal == SIGABRT
                            ? "aborts"
                            : fmt::format("crashes with SIG{}", ::sigabbrev_np(thread_.signal));
  if (const std::optional<NodeId> down = detail::node_found_down) {
    outcome += fmt::format(
        " after it asks for node {}, which is down, and gets a null pointer; test for that",
        down->index());
  }
  throw UserCodeError(describe(outcome));
}

std::string UserCall::describe(std::string_view outcome) const {
  // Showing a counter must not count as the protocol reading it.
  detail::CounterAbstraction none;
  const detail::AbstractionScope scope{none};
  constexpr std::array handlers{"start", "request", "release", "timer", "receive", "peer_down"};
  std::string text = id_ ? fmt::format("at node {}, {}", id_->index(), code_) : std::string{code_};
  if (input_ != nullptr && input_->action != nullptr) {
    text += "the action " + text_of(*input_->action, input_->argument);
  } else if (input_ != nullptr) {
    text += code_.empty() ? handlers.at(static_cast<std::size_t>(input_->kind)) : "";
    const std::string peer = detail::show(input_->peer);
    if (input_->message) {
      text += fmt::format("({} from node {})",
                          clipped(input_->message->text(), longest_shown_value), peer);
    } else {
      text += fmt::format("({})", input_->kind == detail::InputKind::peer_down ? peer : "");
    }
  }
  text += fmt::format(" {}", outcome);
  if (const std::string state = node_ != nullptr ? detail::joined(node_->shown()) : "";
      !state.empty()) {
    text += fmt::format(" (in the state {})", clipped(state, longest_shown_value));
  }
  if (thread_.made_up_by == MadeUpInputs::By::prover) {
    text +=
        "; the prover made up this pair of state and input, which may occur in no run, so let the "
        "code ignore what it does not expect, or give --no-smt";
  } else if (thread_.made_up_by == MadeUpInputs::By::reduced_search) {
    text +=
        "; the reduced search also tries inputs that may occur in no run, so let the code ignore "
        "what it does not expect, or give --engine explicit";
  }
  return text;
}

const UserCall* UserCall::current() {
  return Thread::own != nullptr ? Thread::own->call.load() : nullptr;
}

std::optional<std::string> UserCall::stuck_for(unsigned looks) {
  std::optional<std::string> text;
  const std::scoped_lock lock{Thread::all_mutex};
  for (Thread* thread : Thread::all) {
    thread->being_read = true;
    const UserCall* const call = thread->call;
    const std::uint64_t begun = thread->calls_begun;
    const bool same = call != nullptr && std::exchange(thread->calls_at_last_look, begun) == begun;
    thread->looks_without_progress = same ? thread->looks_without_progress + 1 : 0;
    if (same && thread->looks_without_progress >= looks) text = call->describe("does not return");
    thread->being_read = false;
  }
  return text;
}

UserCall::MadeUpInputs::MadeUpInputs(By engine)
    : outer(this_thread().made_up_by.exchange(engine)) {}
UserCall::MadeUpInputs::~MadeUpInputs() { this_thread().made_up_by = outer; }

std::string UserCall::current_exception_text() {
  try {
    throw;
  } catch (const std::exception& error) {
    return fmt::format("throws: {}", clipped(error.what(), longest_shown_value));
  } catch (...) {
    return "throws something that is not a std::exception";
  }
}

}  // namespace ringcheck

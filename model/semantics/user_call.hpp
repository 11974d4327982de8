#pragma once

#include <atomic>
#include <csetjmp>
#include <cstdint>
#include <optional>
#include <ringcheck/detail/history.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

// Records which piece of a user's code each thread is running, so that the checker can name the
// code, the node's state and the input if it throws, crashes, exits or never returns.

namespace ringcheck {

/// A hook, a property or a constructor threw. The message names it.
class UserCodeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An error message cuts the text of a state or a message to about this many bytes.
inline constexpr std::size_t longest_shown_value = 1'000;

/// One call of a user's code, for as long as it lives. Calls do not nest.
class UserCall {
 public:
  /// `code` is a hook, such as "holds_token()", or a property's name. If it is empty, the code is
  /// the handler of `input`. `node` must not change during the call.
  explicit UserCall(std::string_view code, std::optional<NodeId> id = {},
                    const detail::AnyNode* node = nullptr, const detail::Input* input = nullptr);
  UserCall(const UserCall&) = delete;
  UserCall& operator=(const UserCall&) = delete;
  ~UserCall();

  /// Returns what `call` does. Whatever it throws becomes a `UserCodeError`, and so does `abandon`.
  template <class Call>
  auto run(const Call& call) const {
    if (sigsetjmp(way_out_, 0) != 0) throw_abandoned();
    try {
      const Running running{running_};
      return call();
    } catch (...) {
      throw UserCodeError(describe(current_exception_text()));
    }
  }

  /// Ends the call that this thread is running, if any, from the handler of a crash. What the call
  /// had made is never destroyed. `assertion` is the text of a failed one, or null.
  static void abandon(int signal, const char* assertion = nullptr);

  /// "at node 1, receive(Token from node 0) OUTCOME (in the state waiting=yes)"
  [[nodiscard]] std::string describe(std::string_view outcome) const;

  /// The call that this thread is in, if any.
  [[nodiscard]] static const UserCall* current();
  /// Describes a call, on any thread, that was running at each of the last `looks` uses of this
  /// function. For one watching thread.
  [[nodiscard]] static std::optional<std::string> stuck_for(unsigned looks);

  /// While one exists, this thread's calls are described as being on inputs that an engine made up.
  struct MadeUpInputs {
    enum class By : std::uint8_t { nobody, prover, reduced_search };
    explicit MadeUpInputs(By engine = By::prover);
    MadeUpInputs(const MadeUpInputs&) = delete;
    MadeUpInputs& operator=(const MadeUpInputs&) = delete;
    ~MadeUpInputs();
    By outer;
  };

 private:
  struct Thread;
  struct Running {
    explicit Running(volatile bool& its_flag) : flag(its_flag) { flag = true; }
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() { flag = false; }
    volatile bool& flag;
  };
  static Thread& this_thread();
  static std::string current_exception_text();
  [[noreturn]] void throw_abandoned() const;

  Thread& thread_;
  std::string_view code_;
  std::optional<NodeId> id_;
  const detail::AnyNode* node_;
  const detail::Input* input_;
  // These are what `abandon` goes back to.
  mutable sigjmp_buf way_out_;
  mutable volatile bool running_ = false;
  detail::CounterAbstraction* abstraction_ = detail::active_abstraction;
  detail::HandlerScope* handler_ = detail::active_handler;
};

}  // namespace ringcheck

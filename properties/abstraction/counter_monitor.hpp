#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/semantics/process.hpp"
#include "properties/abstraction/counter_search.hpp"

// Checks that user code depends on nothing but the order of its counters, by taint tracking. The
// code runs on copies in which every counter that can be renamed has a mark in its high bits, and a
// tick passes the mark on. So a counter with no mark that is not zero was made from a number, or
// was kept out of sight. Its results are thrown away, so that no mark gets into a state.

namespace ringcheck::order {

/// All members throw `NoProof` if the code depends on more than the order, and
/// `AbstractionObserved` if it looks at a hidden fence.
class CounterMonitor final : detail::CounterObserver {
 public:
  CounterMonitor(const ProtocolDescriptor& protocol, const System& system, Fences fences)
      : protocol_(protocol), system_(system), fences_(fences) {}

  [[nodiscard]] Process marked(const Process& process) const;
  [[nodiscard]] MessagePtr marked(const AnyMessage& message) const;

  /// Runs the constructor of a life. Its result is marked.
  [[nodiscard]] Process make(Peer life);
  /// Runs a handler, and the hooks that go with it, on marked arguments.
  [[nodiscard]] Outcome run_handler(const Process& before, const Input& input);
  /// The values that ticks have given in those two since the last call, kept or not.
  [[nodiscard]] ValueSet take_ticks();
  /// Runs a handler on a real state. A counter that `operator<=>` leaves out may be zero in every
  /// state that the tables keep, and then only this shows it. Returns the number of its ticks.
  std::size_t check_real_step(const Process& before, Input input);

  /// Runs hooks or properties on marked arguments. They may not tick, since they are asked about a
  /// state, and an abstract state does not say where a tick lands.
  template <class Code>
  void run_hooks(const Code& code) {
    detail::CounterAbstraction abstraction = observing(hooks_);
    const AbstractionScope scope{abstraction};
    code();
    throw_if_refused(abstraction);
  }

 private:
  /// As the monitor, but it refuses a tick.
  struct HookObserver final : CounterObserver {
    explicit HookObserver(CounterMonitor& owner) : monitor(owner) {}
    std::strong_ordering compare(Counter kind, const std::uint64_t& left,
                                 const std::uint64_t& right) override {
      return monitor.compare(kind, left, right);
    }
    std::uint64_t increment(Counter kind, std::uint64_t value) override;
    std::uint64_t read(Counter kind, std::uint64_t value) override {
      return monitor.read(kind, value);
    }
    CounterMonitor& monitor;
  };

  std::strong_ordering compare(Counter kind, const std::uint64_t& left,
                               const std::uint64_t& right) override;
  std::uint64_t increment(Counter kind, std::uint64_t value) override;
  std::uint64_t read(Counter kind, std::uint64_t value) override;

  /// The value without its mark. It refuses one that should have a mark and has none.
  std::uint64_t use(Counter kind, std::uint64_t value);
  void use(const std::vector<CounterValue>& counters);
  void refuse(std::string reason);
  [[nodiscard]] detail::CounterAbstraction observing(CounterObserver& observer) const;
  void throw_if_refused(const detail::CounterAbstraction& abstraction);

  const ProtocolDescriptor& protocol_;
  System system_;
  Fences fences_;
  HookObserver hooks_{*this};
  std::vector<CounterValue> ticks_;
  /// Noted first and thrown later, because user code may be noexcept or may catch everything.
  std::optional<std::string> refusal_;
};

}  // namespace ringcheck::order

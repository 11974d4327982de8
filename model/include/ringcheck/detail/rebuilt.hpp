#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <ringcheck/detail/history.hpp>

// Holds a node that cannot be copied. A copy is a new object that has been given the same inputs.

namespace ringcheck::detail {

template <class P>
concept HasCheckedState = requires(const P& node) { node.checked_state(); };
template <class P>
concept IsRebuilt = HasCheckedState<P> || !std::copyable<P> || !std::three_way_comparable<P>;

/// An object together with all that was done to it, with the types erased.
class Replayable {
 public:
  using Object = std::shared_ptr<void>;
  using Change = std::function<void(void* object)>;

  explicit Replayable(std::function<Object()> make);
  Replayable(const Replayable& other);
  Replayable& operator=(const Replayable&) = delete;
  ~Replayable();

  [[nodiscard]] void* object() const { return object_.get(); }
  /// Calls `run` now, and `again` whenever it makes a copy. They must have the same effect.
  void change(const std::function<void(void*)>& run, Change again);
  /// Equal only to a copy that has not changed.
  [[nodiscard]] std::strong_ordering compare_identity(const Replayable& other) const {
    return past_ <=> other.past_;
  }

 private:
  struct Past;
  std::shared_ptr<Past> past_;
  Object object_;
  bool intact_ = true;  ///< False if a change threw half way.
};

template <class P>
struct CheckedState {
  using Type = std::monostate;
};
template <HasCheckedState P>
struct CheckedState<P> {
  using Type = std::remove_cvref_t<decltype(std::declval<const P&>().checked_state())>;
};

/// Holds a node that can be copied and compared.
template <class P, bool Rebuilt = IsRebuilt<P>>
class Held {
 public:
  template <class... Arguments>
  explicit Held(std::in_place_t /*tag*/, const Arguments&... arguments) : node_(arguments...) {}

  [[nodiscard]] const P& node() const { return node_; }
  /// What is hashed and shown.
  [[nodiscard]] const P& state() const { return node_; }
  /// `change` takes the node. It may be kept and called again, so it has to own what it uses.
  template <class Change>
  auto change(const Change& change) {
    return change(node_);
  }
  [[nodiscard]] std::strong_ordering compare(const Held& other) const {
    return order(node_, other.node_);
  }

 private:
  P node_;
};

template <class P>
class Held<P, true> {
 public:
  template <class... Arguments>
  explicit Held(std::in_place_t /*tag*/, const Arguments&... arguments)
      : object_([arguments...] { return std::make_shared<P>(arguments...); }) {
    read_state();
  }

  [[nodiscard]] const P& node() const { return *static_cast<const P*>(object_.object()); }
  [[nodiscard]] const auto& state() const {
    if constexpr (HasCheckedState<P>) {
      return *state_;  // NOLINT(bugprone-unchecked-optional-access): the constructor sets it.
    } else {
      return node();
    }
  }
  template <class Change>
  auto change(const Change& change) {
    decltype(change(std::declval<P&>())) result;
    object_.change([&](void* node) { result = change(*static_cast<P*>(node)); },
                   [change](void* node) { change(*static_cast<P*>(node)); });
    read_state();
    return result;
  }
  [[nodiscard]] std::strong_ordering compare(const Held& other) const {
    if constexpr (HasCheckedState<P>) return order(state(), other.state());
    return object_.compare_identity(other.object_);
  }

 private:
  void read_state() {
    if constexpr (HasCheckedState<P>) state_.emplace(node().checked_state());
  }

  Replayable object_;
  std::optional<typename CheckedState<P>::Type> state_;
};

}  // namespace ringcheck::detail

#pragma once

#include <memory>
#include <stdexcept>
#include <typeinfo>
#include <utility>

#include <ringcheck/detail/erased.hpp>
#include <ringcheck/detail/show.hpp>

// Wraps a user's events and monitors in their type-erased interfaces, and collects the choices and
// events of the handler that is running.

namespace ringcheck::detail {

template <class T>
std::strong_ordering order(const T& left, const T& right) {
  const auto result = left <=> right;
  if (std::is_eq(result)) return std::strong_ordering::equal;
  if (std::is_lt(result)) return std::strong_ordering::less;
  if (std::is_gt(result)) return std::strong_ordering::greater;
  throw std::invalid_argument("two states or messages have no order; does one hold a NaN?");
}

template <class T>
std::uint64_t hash_of_fields(const T& value) {
  std::uint64_t hash = 1;
  digest(hash, value);
  return hash;
}

/// The name, and the fields in brackets if there are any.
template <class Body>
std::string with_fields(const Body& body) {
  const std::string fields = joined(show_fields(body));
  return fields.empty() ? name_of<Body>() : name_of<Body>() + "(" + fields + ")";
}

struct HandlerScope;
inline thread_local HandlerScope* active_handler = nullptr;

/// One run of a handler, for as long as it lives.
struct HandlerScope {
  explicit HandlerScope(Choices its_choices)
      : choices(its_choices), outer_(std::exchange(active_handler, this)) {}
  HandlerScope(const HandlerScope&) = delete;
  HandlerScope& operator=(const HandlerScope&) = delete;
  ~HandlerScope() { active_handler = outer_; }

  const Choices choices;
  std::vector<Choice> made;
  std::vector<EventPtr> events;
  bool over_limit = false;  ///< It has more outcomes than `max_outcomes`.

 private:
  HandlerScope* outer_;
};

template <class Event>
class EventOf final : public AnyEvent {
 public:
  explicit EventOf(Event its_value) : value(std::move(its_value)) {}
  [[nodiscard]] static const Event* in(const AnyEvent& any) {
    return typeid(any) == typeid(EventOf) ? &static_cast<const EventOf&>(any).value : nullptr;
  }

  [[nodiscard]] std::string text() const override {
    if constexpr (Record<Event> || std::is_empty_v<Event>) {
      if constexpr (!Describes<Event>) return with_fields(value);
    }
    return show(value);
  }
  [[nodiscard]] bool equals(const AnyEvent& other) const override {
    const Event* const same = in(other);
    return same != nullptr && std::is_eq(order(value, *same));
  }

  Event value;
};

template <class M, class Events = typename M::Event>
class MonitorOf;

template <class M, class... Events>
class MonitorOf<M, std::variant<Events...>> final : public AnyMonitor {
 public:
  explicit MonitorOf(M its_value) : value(std::move(its_value)) {}

  [[nodiscard]] bool takes(const AnyEvent& event) const override {
    return ((EventOf<Events>::in(event) != nullptr) || ...);
  }
  [[nodiscard]] MonitorPtr after(NodeId node, const AnyEvent& event) const override {
    const auto next = std::make_shared<MonitorOf>(value);
    const auto show_to_next = [&](const auto* body) {
      if (body != nullptr) next->value.observe(node, *body);
    };
    (show_to_next(EventOf<Events>::in(event)), ...);
    return next;
  }
  [[nodiscard]] std::uint64_t hash() const override { return hash_of_fields(value); }
  [[nodiscard]] std::strong_ordering compare(const AnyMonitor& other) const override {
    return order(value, static_cast<const MonitorOf&>(other).value);
  }

  M value;
};

}  // namespace ringcheck::detail

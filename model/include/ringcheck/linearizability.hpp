#pragma once

#include <algorithm>
#include <concepts>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <ringcheck/detail/diagnose.hpp>
#include <ringcheck/detail/show.hpp>

// A monitor that tests the calls and returns of a run for linearizability (Herlihy and Wing, 1990).

namespace ringcheck {
namespace detail {

/// The result of an operation whose `apply` returns nothing.
struct NoResult {
  static constexpr std::string_view name = "nothing";
  auto operator<=>(const NoResult&) const = default;
};

template <class Object, class Operation>
concept Applies = requires(Object& object, const Operation& operation) { object.apply(operation); };

template <class Object, class Operation>
auto result_of(Object& object, const Operation& operation) {
  if constexpr (std::is_void_v<decltype(object.apply(operation))>) {
    object.apply(operation);
    return NoResult{};
  } else {
    return object.apply(operation);
  }
}
template <class Object, class Operation>
using Returned = decltype(result_of(std::declval<Object&>(), std::declval<const Operation&>()));

/// A variant of the distinct types that `apply` returns for the alternatives of `Operations`.
template <class Object, class Operations, class... Found>
struct Results {
  using Type = std::variant<Found...>;
};
template <class Object, class First, class... Rest, class... Found>
struct Results<Object, std::variant<First, Rest...>, Found...>
    : std::conditional_t<
          (std::is_same_v<Returned<Object, First>, Found> || ...),
          Results<Object, std::variant<Rest...>, Found...>,
          Results<Object, std::variant<Rest...>, Found..., Returned<Object, First>>> {};

template <class Object, class Operation>
consteval bool diagnose_operation() {
  constexpr bool ordered = std::three_way_comparable<Operation>;
  static_assert(ordered,
                "each operation needs `auto operator<=>(const Operation&) const = default;`");
  constexpr bool applies = Applies<Object, Operation>;
  static_assert(applies,
                "a sequential class needs a public `apply(const Operation&)` for each operation");
  if constexpr (ordered && applies) {
    using Result =
        std::decay_t<decltype(std::declval<Object&>().apply(std::declval<const Operation&>()))>;
    constexpr bool value =
        std::is_void_v<Result> ||
        (std::copyable<Result> && std::three_way_comparable<Result> && !std::is_pointer_v<Result>);
    static_assert(value,
                  "`apply` must return void, or a value that can be copied, has an `operator<=>` "
                  "and is no pointer");
    return value;
  }
  return false;
}

template <class Object>
consteval bool diagnose_sequential() {
  constexpr bool copyable = std::copyable<Object>;
  static_assert(copyable,
                "a sequential class must be copyable, so no member may be const, a reference or "
                "move-only");
  constexpr bool ordered = std::three_way_comparable<Object> && !probe::InheritsOrder<Object>;
  static_assert(ordered,
                "a sequential class needs a public `auto operator<=>(const Object&) const = "
                "default;` of its own, and members that have an order");
  constexpr bool has_operations = requires { requires is_variant<typename Object::Operation>; };
  static_assert(has_operations,
                "a sequential class needs a public `using Operation = std::variant<...>;`, even "
                "for one operation");
  if constexpr (copyable && ordered && has_operations) {
    return []<class... Operations>(const std::variant<Operations...>*) consteval {
      return (diagnose_operation<Object, Operations>() && ...);
    }(static_cast<const typename Object::Operation*>(nullptr));
  }
  return false;
}

/// Such as "Write(value=1)".
template <class T>
std::string show_operation(const T& operation) {
  if constexpr (is_variant<T>) {
    return std::visit([](const auto& body) { return show_operation(body); }, operation);
  } else if constexpr (Record<T> && !Describes<T>) {
    return name_of<T>() + "(" + joined(show_fields(operation)) + ")";
  } else {
    return show(operation);
  }
}

}  // namespace detail

/// Holds if each operation seems to take effect on `Object` at one instant between its `Call` and
/// its `Return`. One that never returns may take effect at any later time, or never.
///
/// `Object` is a copyable, ordered class with `using Operation = std::variant<...>;` and an `apply`
/// for each alternative. `apply` is tried in every possible order, so it must work in any state.
template <class Object>
class Linearizable {
  static constexpr bool fits = detail::diagnose_sequential<Object>();
  // Stands in for the types of a faulty class, which has had its one error.
  struct Anything {
    Anything(const auto&... /*value*/) {}
    auto operator<=>(const Anything&) const = default;
  };
  struct Faulty {
    using Operation = Anything;
    using Type = Anything;
    Faulty(const auto& /*object*/) {}
    auto operator<=>(const Faulty&) const = default;
  };
  using State = std::conditional_t<fits, Object, Faulty>;
  using Operation = typename State::Operation;
  using Result =
      typename std::conditional_t<fits, detail::Results<Object, Operation>, Faulty>::Type;

 public:
  /// A node that has several calls open at once gives each its own `id`. A call with the `id` of an
  /// open one, as after a restart, says that the earlier one will never return.
  struct Call {
    Operation operation;
    unsigned id = 0;
    [[nodiscard]] std::string describe() const {
      return "call " + detail::show_operation(operation) + numbered(id);
    }
    auto operator<=>(const Call&) const = default;
    RINGCHECK_FIELDS(operation, id)
  };
  /// It is `Return{}` if `apply` returns nothing.
  struct Return {
    Result result = nothing();
    unsigned id = 0;
    [[nodiscard]] std::string describe() const {
      return "return " + detail::show(result) + numbered(id);
    }
    auto operator<=>(const Return&) const = default;
    RINGCHECK_FIELDS(result, id)
  };
  using Event = std::variant<Call, Return>;

  explicit Linearizable(Object initial) : outcomes_{Outcome{std::move(initial), {}, {}}} {}

  void observe(NodeId node, const Call& call) {
    if constexpr (fits) {
      if (wrong_) return;
      const Caller caller{node, call.id};
      if (open_.contains(caller)) abandon(caller);
      open_.emplace(caller, call.operation);
      take_effects();
    }
  }

  void observe(NodeId node, const Return& returned) {
    if constexpr (fits) {
      if (wrong_) return;
      const Caller caller{node, returned.id};
      if (!open_.contains(caller)) return fail(caller, returned.result, "it has no open call");
      std::set<Outcome> agreeing;
      std::set<Result> possible;
      for (Outcome outcome : outcomes_) {
        const auto taken = outcome.results.extract(caller);
        if (!taken) continue;
        possible.insert(taken.mapped());
        if (taken.mapped() == returned.result) agreeing.insert(std::move(outcome));
      }
      if (agreeing.empty()) return fail(caller, returned.result, only(open_.at(caller), possible));
      outcomes_ = std::move(agreeing);
      open_.erase(caller);
    }
  }

  [[nodiscard]] std::optional<std::string> why_wrong() const { return wrong_; }
  auto operator<=>(const Linearizable&) const = default;

 private:
  using Caller = std::pair<NodeId, unsigned>;

  /// Where one order of the operations so far leads. The order itself is forgotten, so histories
  /// that allow the same futures are one state, and a search can end.
  struct Outcome {
    State object;
    std::map<Caller, Result> results;    ///< Of the open calls that have taken effect.
    std::multiset<Operation> abandoned;  ///< They never return, and may still take effect.
    auto operator<=>(const Outcome&) const = default;
    RINGCHECK_FIELDS(object, results, abandoned)
  };

  static Result apply(State& object, const Operation& any) {
    return std::visit(
        [&]<class T>(const T& operation) {
          return Result{std::in_place_type<detail::Returned<State, T>>,
                        detail::result_of(object, operation)};
        },
        any);
  }

  void abandon(Caller caller) {
    const Operation operation = open_.extract(caller).mapped();
    // Nobody can tell whether an operation with a const `apply` took effect.
    const bool matters =
        std::visit([]<class T>(const T&) { return !detail::Applies<const State, T>; }, operation);
    std::set<Outcome> after;
    for (Outcome outcome : outcomes_) {
      if (outcome.results.erase(caller) == 0 && matters) outcome.abandoned.insert(operation);
      after.insert(std::move(outcome));
    }
    outcomes_ = std::move(after);
  }

  /// Adds what follows from letting any of the operations without a return take effect.
  void take_effects() {
    std::vector<Outcome> work{outcomes_.begin(), outcomes_.end()};
    const auto add = [&](Outcome next) {
      if (outcomes_.insert(next).second) work.push_back(std::move(next));
    };
    while (!work.empty()) {
      const Outcome outcome = std::move(work.back());
      work.pop_back();
      for (const auto& [caller, operation] : open_) {
        if (outcome.results.contains(caller)) continue;
        Outcome next = outcome;
        next.results.emplace(caller, apply(next.object, operation));
        add(std::move(next));
      }
      for (const Operation& operation : outcome.abandoned) {
        Outcome next = outcome;
        next.abandoned.erase(next.abandoned.find(operation));
        apply(next.object, operation);
        add(std::move(next));
      }
    }
    // An outcome adds nothing if another differs only in having more abandoned operations left.
    std::erase_if(outcomes_, [&](const Outcome& lesser) {
      return std::ranges::any_of(outcomes_, [&](const Outcome& other) {
        return other.abandoned.size() > lesser.abandoned.size() && other.object == lesser.object &&
               other.results == lesser.results &&
               std::ranges::includes(other.abandoned, lesser.abandoned);
      });
    });
  }

  void fail(Caller caller, const Result& result, const std::string& objection) {
    wrong_ = "node " + detail::show(caller.first) + " returned " + detail::show(result) +
             numbered(caller.second) + ", but " + objection;
    open_.clear();
    outcomes_.clear();
  }
  static std::string only(const Operation& operation, const std::set<Result>& possible) {
    std::string text;
    for (const Result& result : possible)
      text += (text.empty() ? "" : " or ") + detail::show(result);
    return "its " + detail::show_operation(operation) + " could only return " + text;
  }
  static std::string numbered(unsigned id) {
    return id == 0 ? "" : " (id " + std::to_string(id) + ")";
  }
  static Result nothing() {
    constexpr bool possible = std::is_constructible_v<Result, detail::NoResult>;
    static_assert(possible, "each `apply` returns a value, so each Return needs one");
    if constexpr (possible) return detail::NoResult{};
  }

  std::map<Caller, Operation> open_;
  std::set<Outcome> outcomes_;
  std::optional<std::string> wrong_;
  RINGCHECK_FIELDS(open_, outcomes_, wrong_)
};

}  // namespace ringcheck

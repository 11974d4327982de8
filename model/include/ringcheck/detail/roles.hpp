#pragma once

#include <type_traits>
#include <utility>

#include <ringcheck/detail/adapter.hpp>

// Finds the class among a model's `Roles` that a guard, a label or a member is about.

namespace ringcheck::detail {

template <class P>
inline constexpr bool has_roles = false;
template <class... Classes>
inline constexpr bool has_roles<Roles<Classes...>> = true;

/// A null pointer whose type lists the classes of `P`, even if it has only one.
template <class P>
inline constexpr const std::conditional_t<has_roles<P>, P, Roles<P>>* classes_of = nullptr;

template <class First, class... Others>
typename First::Message message_in(const Roles<First, Others...>* tag);
template <class P>
using MessageIn = decltype(message_in(classes_of<P>));

template <class Class, class... Classes>
consteval std::size_t index_among(const Roles<Classes...>* /*tag*/) {
  std::size_t index = 0;
  const bool found = ((std::is_same_v<Class, Classes> || (++index, false)) || ...);
  return found ? index : max_nodes;
}

template <class P, class Class>
consteval bool diagnose_role() {
  constexpr bool known = has_roles<P> && index_among<Class>(classes_of<P>) < max_nodes;
  static_assert(known,
                "name one of the classes in the model's Roles<...>, as in `node<Client>(id)`");
  return known;
}

/// The first class that fits, or else the last, which the caller then reports.
template <template <class> class Fits, class First, class... Others>
consteval auto* first_that(const Roles<First, Others...>* /*tag*/) {
  if constexpr (sizeof...(Others) == 0) {
    return static_cast<First*>(nullptr);
  } else if constexpr (Fits<First>::value) {
    static_assert(!(Fits<Others>::value || ...),
                  "this fits several roles; take one of their classes as its parameter");
    return static_cast<First*>(nullptr);
  } else {
    return first_that<Fits>(classes_of<Roles<Others...>>);
  }
}

template <class Call, class... Rest>
struct Taking {
  template <class Class>
  using Node = std::is_invocable<const Call&, Class&, const Rest&...>;
  template <class Class>
  using Pair = std::is_invocable<const Call&, const Class&, const Class&>;
};

/// The class of `P` that `Call` takes first.
template <class P, class Call, class... Rest>
using ClassFor = std::remove_pointer_t<decltype(first_that<Taking<Call, Rest...>::template Node>(
    classes_of<P>))>;
template <class P, class Call>
using ClassForPair =
    std::remove_pointer_t<decltype(first_that<Taking<Call>::template Pair>(classes_of<P>))>;

/// How many nodes the class has, if `P` has roles.
template <class P, class Class>
std::optional<std::size_t> nodes_of(ProtocolDescriptor& protocol) {
  if (protocol.roles.empty()) return std::nullopt;
  const std::size_t nodes = protocol.roles.at(index_among<Class>(classes_of<P>)).nodes.size();
  if (nodes == 0) protocol.mistakes.emplace_back("a property before role(); call role() first");
  return nodes;
}

/// Whether code for `Class` applies to that node of `P`.
template <class P, class Class>
bool plays(const AnyNode& node) {
  return !has_roles<P> || NodeOf<Class>::is(node);
}

}  // namespace ringcheck::detail

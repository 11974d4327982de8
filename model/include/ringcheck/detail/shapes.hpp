#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include <ringcheck/detail/value.hpp>
#include <ringcheck/protocol.hpp>

// The kinds of type that a field may have. Showing, hashing and encoding all go by these.

namespace ringcheck::detail {

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
inline constexpr bool is_duration = false;
template <class Rep, class Period>
inline constexpr bool is_duration<std::chrono::duration<Rep, Period>> = true;

template <class T>
concept Record = requires(const T& value) { value.ringcheck_fields(); };
template <class T>
concept Range = requires(const T& value) { value.begin() != value.end(); };
template <class T>
concept Tuple = requires { std::tuple_size<T>::value; };

/// Calls `visit(index, member)` for each member of a tuple.
template <class Members, class Visit>
void each_member(Members&& members, const Visit& visit) {
  std::size_t index = 0;
  std::apply([&](auto&... member) { (visit(index++, member), ...); }, members);
}

/// `T::name` if there is one, or else the name of the type.
template <class T>
std::string name_of() {
  if constexpr (requires { std::string{T::name}; }) {
    return std::string{T::name};
  } else {
    return type_name(static_cast<const char*>(__PRETTY_FUNCTION__));
  }
}

}  // namespace ringcheck::detail

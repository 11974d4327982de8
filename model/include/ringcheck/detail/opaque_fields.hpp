#pragma once

#include <algorithm>
#include <ringcheck/detail/show.hpp>
#include <string>
#include <type_traits>
#include <vector>

// Finds the listed fields whose types the checker can neither show nor hash. Only such a type's own
// comparison tells its values apart, so it is the first suspect when equal states act differently.

namespace ringcheck::detail {

class OpaqueFields {
 public:
  /// Each as "name (Type)", for the fields of these types and of their parts.
  template <class... Types>
  static std::vector<std::string> of() {
    OpaqueFields walk;
    (walk.visit<Types>(""), ...);
    return std::move(walk.found_);
  }

 private:
  template <class Qualified>
  void visit(const std::string& name) {
    using T = std::remove_cvref_t<Qualified>;
    if constexpr (std::is_scalar_v<T> || std::is_empty_v<T> || Describes<T> || is_duration<T> ||
                  is_own<T>) {
      return;
    } else if constexpr (is_optional<T>) {
      visit<typename T::value_type>(name);
    } else if constexpr (is_variant<T>) {
      [&]<class... Parts>(std::variant<Parts...>*) {
        (visit<Parts>(name), ...);
      }(static_cast<T*>(nullptr));
    } else if constexpr (Record<T>) {
      if (!first_visit<T>()) return;
      visit_parts<decltype(std::declval<const T&>().ringcheck_fields())>(
          [](std::size_t index) { return field_name(T::ringcheck_names(), index); });
    } else if constexpr (Range<T>) {
      if (first_visit<T>()) visit<decltype(*std::declval<const T&>().begin())>(name);
    } else if constexpr (Tuple<T>) {
      visit_parts<T>([&](std::size_t /*index*/) { return name; });
    } else if (!name.empty()) {
      found_.push_back(name + " (" + name_of<T>() + ")");
    }
  }

  template <class Parts, class Name>
  void visit_parts(const Name& name_at) {
    [&]<std::size_t... At>(std::index_sequence<At...>) {
      (visit<std::tuple_element_t<At, Parts>>(name_at(At)), ...);
    }(std::make_index_sequence<std::tuple_size_v<Parts>>{});
  }

  /// A type may contain itself, as a tree does.
  template <class T>
  bool first_visit() {
    static const char tag = 0;
    if (std::ranges::count(visited_, &tag) > 0) return false;
    visited_.push_back(&tag);
    return true;
  }

  template <class T>
  static constexpr bool is_own =
      std::is_same_v<T, NodeId> || std::is_same_v<T, Peer> || std::is_same_v<T, Timestamp> ||
      std::is_same_v<T, Fence> || std::is_same_v<T, Ticket>;

  std::vector<const char*> visited_;
  std::vector<std::string> found_;
};

}  // namespace ringcheck::detail

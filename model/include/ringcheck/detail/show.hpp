#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include <ringcheck/detail/shapes.hpp>

// Turns a user's fields into text for reports, and into a hash for the engines' tables.

namespace ringcheck::detail {

[[nodiscard]] std::string show(NodeId node);
/// "2" for node 2's first life, then "2'", "2''", "2'3" and so on.
[[nodiscard]] std::string show(Peer peer);
[[nodiscard]] std::string show(Timestamp timestamp);
[[nodiscard]] std::string show(Fence fence);
[[nodiscard]] std::string show(Ticket ticket);
[[nodiscard]] std::string show(Phase phase);
[[nodiscard]] std::string show(Standing standing);
/// "1.5ms", with all its digits.
[[nodiscard]] std::string show(std::chrono::nanoseconds length);

template <class T>
std::string show(const T& value);

template <class T>
concept Describes = requires(const T& value) { std::string{value.describe()}; };

template <class T>
std::vector<Shown> show_fields(const T& value) {
  std::vector<Shown> fields;
  if constexpr (Describes<T>) {
    fields.push_back({"", value.describe()});
  } else if constexpr (Record<T>) {
    each_member(value.ringcheck_fields(), [&]<class M>(std::size_t index, const M& member) {
      if constexpr (Record<M> && !Describes<M>) {
        // The fields of a part stand beside the others, so that a change to one shows by itself.
        const std::string prefix = field_name(T::ringcheck_names(), index) + ".";
        for (Shown& inner : show_fields(member)) {
          fields.push_back({prefix + inner.name, std::move(inner.text)});
        }
      } else {
        fields.push_back({field_name(T::ringcheck_names(), index), show(member)});
      }
    });
  }
  return fields;
}

template <class T>
std::string show(const T& value) {
  if constexpr (Describes<T>) {
    return std::string{value.describe()};
  } else if constexpr (std::is_same_v<T, bool>) {
    return value ? "yes" : "no";
  } else if constexpr (std::is_arithmetic_v<T>) {
    return std::to_string(value);
  } else if constexpr (is_duration<T>) {
    return show(std::chrono::duration_cast<std::chrono::nanoseconds>(value));
  } else if constexpr (std::is_enum_v<T>) {
    if constexpr (requires { std::string{to_string(value)}; }) {
      return std::string{to_string(value)};
    } else {
      return std::to_string(static_cast<std::underlying_type_t<T>>(value));
    }
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return std::string{value};
  } else if constexpr (is_optional<T>) {
    return value ? show(*value) : "-";
  } else if constexpr (is_variant<T>) {
    return std::visit([](const auto& body) { return show(body); }, value);
  } else if constexpr (Record<T>) {
    return "{" + joined(show_fields(value)) + "}";
  } else if constexpr (Range<T> || Tuple<T>) {
    std::string text;
    const auto add = [&](std::size_t, const auto& item) { text.append(" ").append(show(item)); };
    if constexpr (Range<T>) {
      for (const auto& item : value) add(0, item);
    } else {
      each_member(value, add);
    }
    return text.replace(0, 1, 1, '[') + "]";
  } else {
    return name_of<T>();
  }
}

template <class T>
Outline outline_of(std::string path, const T& value) {
  Outline whole{std::move(path), show(value)};
  const auto add = [&](const std::string& key, const auto& part) {
    whole.parts.push_back(outline_of("[" + key + "]", part));
  };
  if constexpr (Describes<T> || std::is_convertible_v<T, std::string_view>) {
    return whole;
  } else if constexpr (is_optional<T>) {
    if (value) whole.parts = outline_of("", *value).parts;
  } else if constexpr (Record<T>) {
    each_member(value.ringcheck_fields(), [&](std::size_t index, const auto& member) {
      whole.parts.push_back(outline_of("." + field_name(T::ringcheck_names(), index), member));
    });
  } else if constexpr (Range<T> && requires { typename T::mapped_type; }) {
    for (const auto& [key, item] : value) add(show(key), item);
  } else if constexpr (Range<T>) {
    for (const auto& item : value) add(std::to_string(whole.parts.size()), item);
  } else if constexpr (Tuple<T>) {
    each_member(value, [&](std::size_t at, const auto& item) { add(std::to_string(at), item); });
  }
  return whole;
}

/// Folds what is listed of `value` into `hash`. It only speeds up look-ups: equality is always
/// decided by the type's own comparison.
template <class T>
void digest(std::uint64_t& hash, const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    hash = (std::rotl(hash, 23) ^ static_cast<std::uint64_t>(value)) * 0x9E3779B97F4A7C15U;
  } else if constexpr (std::is_floating_point_v<T>) {
    digest(hash, value == 0 ? 0 : std::bit_cast<std::uint64_t>(static_cast<double>(value)));
  } else if constexpr (is_duration<T>) {
    digest(hash, value.count());
  } else if constexpr (std::is_same_v<T, NodeId>) {
    digest(hash, value.index());
  } else if constexpr (std::is_same_v<T, Peer>) {
    digest(hash, std::pair{value.node, value.incarnation});
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    digest(hash, value.value());
  } else if constexpr (std::is_same_v<T, Fence>) {
    digest(hash, std::pair{value.epoch(), value.count()});
  } else if constexpr (std::is_same_v<T, Ticket>) {
    digest(hash, std::pair{value.timestamp, value.node});
  } else if constexpr (is_optional<T>) {
    digest(hash, value ? 2 : 1);
    if (value) digest(hash, *value);
  } else if constexpr (is_variant<T>) {
    digest(hash, value.index() + 1);
    std::visit([&](const auto& body) { digest(hash, body); }, value);
  } else if constexpr (Record<T>) {
    digest(hash, value.ringcheck_fields());
  } else if constexpr (Range<T>) {
    for (const auto& item : value) digest(hash, item);
    digest(hash, -1);
  } else if constexpr (Tuple<T>) {
    each_member(value, [&](std::size_t, const auto& member) { digest(hash, member); });
  }
}

}  // namespace ringcheck::detail

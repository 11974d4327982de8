#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include <ringcheck/detail/shapes.hpp>

// Turns messages into plain values and back, which is how the lock sends and logs them.

namespace ringcheck::detail {

/// A message holds a type that has no wire form.
[[noreturn]] void throw_not_encodable(const std::string& type);

template <class T>
Value encode(const T& value) {
  if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
    return {value};
  } else if constexpr (std::is_enum_v<T>) {
    return encode(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::unsigned_integral<T>) {
    return {std::uint64_t{value}};
  } else if constexpr (std::signed_integral<T>) {
    return {std::int64_t{value}};
  } else if constexpr (std::is_same_v<T, NodeId>) {
    return encode(value.index());
  } else if constexpr (std::is_same_v<T, Peer>) {
    return encode(std::pair{value.node, value.incarnation});
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    return encode(value.value());
  } else if constexpr (std::is_same_v<T, Fence>) {
    return encode(std::pair{value.epoch(), value.count()});
  } else if constexpr (std::is_same_v<T, Ticket>) {
    return encode(std::pair{value.timestamp, value.node});
  } else if constexpr (is_optional<T>) {
    return value ? encode(*value) : Value{};
  } else if constexpr (is_variant<T>) {
    const auto tagged = [&](const auto& body) { return encode(std::pair{value.index(), body}); };
    return std::visit(tagged, value);
  } else if constexpr (Record<T>) {
    Value::Record record;
    each_member(value.ringcheck_fields(), [&](std::size_t index, const auto& member) {
      record.push_back({field_name(T::ringcheck_names(), index), encode(member)});
    });
    return {std::move(record)};
  } else if constexpr (Range<T>) {
    Value::List list;
    for (const auto& item : value) list.push_back(encode(item));
    return {std::move(list)};
  } else if constexpr (Tuple<T>) {
    Value::List list;
    each_member(value, [&](std::size_t, const auto& member) { list.push_back(encode(member)); });
    return {std::move(list)};
  } else if constexpr (std::is_empty_v<T>) {
    return {Value::Record{}};
  } else {
    throw_not_encodable(type_name(static_cast<const char*>(__PRETTY_FUNCTION__)));
  }
}

/// Reads values that came from outside, so it checks every range, node ids included.
class Decoder {
 public:
  explicit Decoder(std::size_t nodes) : nodes_(nodes) {}

  template <class T>
  [[nodiscard]] T read(const Value& value) const {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_same_v<T, bool>) {
      return bool_of(value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return string_of(value);
    } else if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(read<std::underlying_type_t<T>>(value));
    } else if constexpr (std::unsigned_integral<T>) {
      return static_cast<T>(unsigned_of(value, Limits::max()));
    } else if constexpr (std::signed_integral<T>) {
      return static_cast<T>(signed_of(value, Limits::min(), Limits::max()));
    } else if constexpr (std::is_same_v<T, NodeId>) {
      return NodeId{unsigned_of(value, nodes_ - 1)};
    } else if constexpr (std::is_same_v<T, Peer>) {
      return read_two<Peer, NodeId, Incarnation>(value);
    } else if constexpr (std::is_same_v<T, Timestamp>) {
      return Timestamp{read<std::uint64_t>(value)};
    } else if constexpr (std::is_same_v<T, Fence>) {
      return read_two<Fence, Epoch, std::uint64_t>(value);
    } else if constexpr (std::is_same_v<T, Ticket>) {
      return read_two<Ticket, Timestamp, NodeId>(value);
    } else if constexpr (is_optional<T>) {
      if (std::holds_alternative<std::monostate>(value.data)) return std::nullopt;
      return read<typename T::value_type>(value);
    } else if constexpr (is_variant<T>) {
      const Value::List& both = list_of(value, 2);
      return read_alternative<T>(unsigned_of(both[0], std::variant_size_v<T> - 1), both[1]);
    } else if constexpr (std::is_default_constructible_v<T>) {
      T whole{};
      read_parts(value, whole);
      return whole;
    } else {
      throw_not_encodable(name_of<T>());
    }
  }

  /// Requires: `index` is below the number of alternatives.
  template <class Variant, std::size_t At = 0>
  [[nodiscard]] Variant read_alternative(std::size_t index, const Value& body) const {
    if constexpr (At + 1 < std::variant_size_v<Variant>) {
      if (index != At) return read_alternative<Variant, At + 1>(index, body);
    }
    return Variant{std::in_place_index<At>, read<std::variant_alternative_t<At, Variant>>(body)};
  }

 private:
  template <class T, class First, class Second>
  [[nodiscard]] T read_two(const Value& value) const {
    const Value::List& both = list_of(value, 2);
    return T{read<First>(both[0]), read<Second>(both[1])};
  }

  template <class T>
  void read_parts(const Value& value, T& whole) const {
    if constexpr (Record<T>) {
      each_member(whole.ringcheck_fields(), [&]<class M>(std::size_t index, M& member) {
        member = read<M>(field_of(value, field_name(T::ringcheck_names(), index)));
      });
    } else if constexpr (Tuple<T>) {
      const Value::List& items = list_of(value, std::tuple_size_v<T>);
      each_member(whole, [&]<class M>(std::size_t at, M& member) { member = read<M>(items[at]); });
    } else if constexpr (std::is_same_v<T, NodeSet>) {
      for (const Value& item : list_of(value)) whole.insert(read<NodeId>(item));
    } else if constexpr (requires { typename T::mapped_type; }) {
      using Entry = std::pair<typename T::key_type, typename T::mapped_type>;
      for (const Value& item : list_of(value)) whole.insert(read<Entry>(item));
    } else if constexpr (requires { whole.insert(whole.end(), *whole.begin()); }) {
      for (const Value& item : list_of(value)) {
        whole.insert(whole.end(), read<typename T::value_type>(item));
      }
    } else if constexpr (!std::is_empty_v<T>) {
      throw_not_encodable(name_of<T>());
    }
  }

  std::size_t nodes_;
};

}  // namespace ringcheck::detail

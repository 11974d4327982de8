#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// Fields and messages as plain data, for the code that handles them without knowing their types.

namespace ringcheck::detail {

struct NamedValue;

/// A message as plain data, shaped like JSON. It keeps the JSON library out of public headers.
struct Value {
  using List = std::vector<Value>;
  using Record = std::vector<NamedValue>;
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, std::string, List, Record> data;
};

struct NamedValue {
  std::string name;
  Value value;
};

/// One field of a node or message, as a report shows it.
struct Shown {
  std::string name;
  std::string text;
  bool operator==(const Shown&) const = default;
};

/// A value and its parts, so that a report can name the part that changed.
struct Outline {
  std::string path;  ///< From the value that it is a part of: ".term", "[2]".
  std::string text;
  std::vector<Outline> parts{};
};

/// A value does not have the shape or range of the type that it is read into.
class DecodeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The `index`th of the names that RINGCHECK_FIELDS was given, without a trailing underscore.
[[nodiscard]] std::string field_name(std::string_view names, std::size_t index);
/// The unqualified name of `T`, out of the `__PRETTY_FUNCTION__` of a function templated on it.
[[nodiscard]] std::string type_name(std::string_view signature);
/// "a=1, b=2", leaving out fields with no text.
[[nodiscard]] std::string joined(const std::vector<Shown>& fields);

// These throw DecodeError.
[[nodiscard]] const Value& field_of(const Value& record, std::string_view name);
[[nodiscard]] const Value::List& list_of(const Value& value);
[[nodiscard]] const Value::List& list_of(const Value& value, std::size_t size);
[[nodiscard]] bool bool_of(const Value& value);
[[nodiscard]] const std::string& string_of(const Value& value);
[[nodiscard]] std::uint64_t unsigned_of(const Value& value, std::uint64_t most);
[[nodiscard]] std::int64_t signed_of(const Value& value, std::int64_t least, std::int64_t most);

}  // namespace ringcheck::detail

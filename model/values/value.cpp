#include <ringcheck/detail/value.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <utility>

#include <ringcheck/detail/codec.hpp>

namespace ringcheck::detail {
namespace {

template <class T>
const T& expect(const Value& value, std::string_view what) {
  if (const T* found = std::get_if<T>(&value.data)) return *found;
  throw DecodeError(fmt::format("expected {}", what));
}

template <class Integer>
Integer integer_of(const Value& value, Integer least, Integer most) {
  const auto checked = [&](auto number) {
    if (std::cmp_less(number, least) || std::cmp_greater(number, most)) {
      throw DecodeError(fmt::format("{} is not between {} and {}", number, least, most));
    }
    return static_cast<Integer>(number);
  };
  if (const auto* number = std::get_if<std::int64_t>(&value.data)) return checked(*number);
  return checked(expect<std::uint64_t>(value, "a whole number"));
}

}  // namespace

const Value& field_of(const Value& record, std::string_view name) {
  const auto& fields = expect<Value::Record>(record, "an object");
  const auto found = std::ranges::find(fields, name, &NamedValue::name);
  if (found == fields.end()) throw DecodeError(fmt::format("the field '{}' is missing", name));
  return found->value;
}

const Value::List& list_of(const Value& value) { return expect<Value::List>(value, "a list"); }

const Value::List& list_of(const Value& value, std::size_t size) {
  const Value::List& items = list_of(value);
  if (items.size() != size) throw DecodeError(fmt::format("expected a list of {}", size));
  return items;
}

bool bool_of(const Value& value) { return expect<bool>(value, "true or false"); }

const std::string& string_of(const Value& value) { return expect<std::string>(value, "a string"); }

std::uint64_t unsigned_of(const Value& value, std::uint64_t most) {
  return integer_of<std::uint64_t>(value, 0, most);
}

std::int64_t signed_of(const Value& value, std::int64_t least, std::int64_t most) {
  return integer_of(value, least, most);
}

void throw_not_encodable(const std::string& type) {
  throw std::invalid_argument(fmt::format(
      "{} cannot be sent between processes: list its members with RINGCHECK_FIELDS(...)", type));
}

}  // namespace ringcheck::detail

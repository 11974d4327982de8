#include "model/values/value_json.hpp"

#include <nlohmann/json.hpp>

namespace ringcheck {
namespace {

using detail::Value;
using nlohmann::json;

constexpr int max_nesting = 32;

Value value_at(const json& source, int nesting) {
  if (nesting > max_nesting) throw detail::DecodeError("values are nested more than 32 deep");
  if (source.is_null()) return {};
  if (source.is_boolean()) return {source.get<bool>()};
  if (source.is_number_unsigned()) return {source.get<std::uint64_t>()};
  if (source.is_number_integer()) return {source.get<std::int64_t>()};
  if (source.is_string()) return {source.get<std::string>()};
  if (source.is_array()) {
    Value::List list;
    for (const json& item : source) list.push_back(value_at(item, nesting + 1));
    return {std::move(list)};
  }
  if (!source.is_object()) throw detail::DecodeError("expected a whole number");
  Value::Record record;
  for (const auto& item : source.items()) {
    record.push_back({item.key(), value_at(item.value(), nesting + 1)});
  }
  return {std::move(record)};
}

struct ToJson {
  json operator()(std::monostate /*null*/) const { return nullptr; }
  json operator()(const auto& scalar) const { return scalar; }
  json operator()(const Value::List& list) const {
    json array = json::array();
    for (const Value& item : list) array.push_back(json_from(item));
    return array;
  }
  json operator()(const Value::Record& record) const {
    json object = json::object();
    for (const detail::Field& field : record) object[field.name] = json_from(field.value);
    return object;
  }
};

}  // namespace

json json_from(const Value& value) { return std::visit(ToJson{}, value.data); }

Value value_from(const json& json) { return value_at(json, 0); }

}  // namespace ringcheck

#include "impl/lock/formats/bytes.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "impl/lock/formats/settings.hpp"

namespace ringcheck::runtime {
namespace {

using detail::DecodeError;
using detail::Value;

enum class Tag : std::uint8_t { nothing, truth, integer, natural, text, list, record };

/// Room is made for this many items at first, whatever length a frame claims.
constexpr std::size_t usual_items = 8;

std::string too_deep() {
  return fmt::format("a message nests more than {} levels deep", max_message_depth);
}

}  // namespace

std::uint64_t fingerprint(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

void ByteWriter::text(std::string_view value) {
  number(value.size());
  bytes_->append(value);
}

void ByteWriter::value(const Value& value, unsigned depth) {
  if (depth > max_message_depth) throw std::invalid_argument(too_deep());
  const auto tag = [this](Tag kind) { number(static_cast<std::uint64_t>(kind)); };
  if (const auto* natural = std::get_if<std::uint64_t>(&value.data)) {
    tag(Tag::natural);
    number(*natural);
  } else if (const auto* record = std::get_if<Value::Record>(&value.data)) {
    tag(Tag::record);
    number(record->size());
    for (const detail::NamedValue& field : *record) {
      text(field.name);
      this->value(field.value, depth + 1);
    }
  } else if (const auto* list = std::get_if<Value::List>(&value.data)) {
    tag(Tag::list);
    number(list->size());
    for (const Value& item : *list) this->value(item, depth + 1);
  } else if (const auto* integer = std::get_if<std::int64_t>(&value.data)) {
    // The sign goes in the lowest bit, so that -1 is as short as 1.
    const auto doubled = static_cast<std::uint64_t>(*integer) << 1;
    tag(Tag::integer);
    number(*integer < 0 ? ~doubled : doubled);
  } else if (const auto* truth = std::get_if<bool>(&value.data)) {
    tag(Tag::truth);
    number(*truth ? 1 : 0);
  } else if (const auto* string = std::get_if<std::string>(&value.data)) {
    tag(Tag::text);
    text(*string);
  } else {
    tag(Tag::nothing);
  }
}

std::uint64_t ByteReader::number(std::uint64_t most) {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    if (rest_.empty()) throw DecodeError("it ends too soon");
    const auto byte = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    if (shift == 63 && byte > 1) throw DecodeError("a number has more than 64 bits");
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  if (value > most) throw DecodeError(fmt::format("{} is above its limit of {}", value, most));
  return value;
}

std::uint64_t ByteReader::fixed() {
  if (rest_.size() < 8) throw DecodeError("it ends too soon");
  std::uint64_t value = 0;
  for (std::size_t at = 0; at < 8; ++at) {
    value |= std::uint64_t{static_cast<unsigned char>(rest_[at])} << 8 * at;
  }
  rest_.remove_prefix(8);
  return value;
}

std::size_t ByteReader::length() {
  const std::uint64_t claimed = number();
  if (claimed > rest_.size()) throw DecodeError("it ends too soon");
  return claimed;
}

std::string_view ByteReader::text() {
  const std::size_t size = length();
  const std::string_view value = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return value;
}

Value ByteReader::value(unsigned depth) {
  if (depth > max_message_depth) throw DecodeError(too_deep());
  switch (static_cast<Tag>(number(static_cast<std::uint64_t>(Tag::record)))) {
    case Tag::nothing:
      return {};
    case Tag::truth:
      return {number(1) == 1};
    case Tag::integer: {
      const std::uint64_t bits = number();
      return {static_cast<std::int64_t>((bits & 1) == 0 ? bits >> 1 : ~(bits >> 1))};
    }
    case Tag::natural:
      return {number()};
    case Tag::text:
      return {std::string{text()}};
    case Tag::list: {
      const std::size_t size = length();
      Value::List list;
      list.reserve(std::min(size, usual_items));
      while (list.size() < size) list.push_back(value(depth + 1));
      return {std::move(list)};
    }
    case Tag::record:
      break;
  }
  const std::size_t size = length();
  Value::Record record;
  record.reserve(std::min(size, usual_items));
  while (record.size() < size) record.push_back({std::string{text()}, value(depth + 1)});
  return {std::move(record)};
}

}  // namespace ringcheck::runtime

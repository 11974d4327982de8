#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include <ringcheck/detail/value.hpp>

// The binary encoding of numbers, text and message fields inside a frame.

namespace ringcheck::runtime {

/// FNV-1a. It tells accidents apart, and is no defence against someone who means harm.
[[nodiscard]] std::uint64_t fingerprint(std::string_view text);

/// Appends to a string. A number takes seven bits a byte, lowest first.
class ByteWriter {
 public:
  explicit ByteWriter(std::string& bytes) : bytes_(&bytes) {}

  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_->push_back(static_cast<char>(value | 0x80));
    bytes_->push_back(static_cast<char>(value));
  }
  /// In two bytes where one would do. Requires: it is below 128.
  void padded_number(std::uint64_t value) {
    bytes_->push_back(static_cast<char>(value | 0x80));
    bytes_->push_back('\0');
  }
  void text(std::string_view value);
  /// Throws `std::invalid_argument` if it nests too deeply.
  void value(const detail::Value& value, unsigned depth = 0);

 private:
  std::string* bytes_;
};

/// The inverse of `ByteWriter`, for bytes that nobody vouches for. Throws `DecodeError`.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::uint64_t number(
      std::uint64_t most = std::numeric_limits<std::uint64_t>::max());
  [[nodiscard]] std::string_view text();
  [[nodiscard]] detail::Value value(unsigned depth = 0);
  [[nodiscard]] bool next_is_padded() const {
    return rest_.size() >= 2 && (rest_[0] & 0x80) != 0 && rest_[1] == '\0';
  }
  [[nodiscard]] bool done() const { return rest_.empty(); }

 private:
  std::size_t length();

  std::string_view rest_;
};

}  // namespace ringcheck::runtime

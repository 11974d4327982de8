#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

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
  /// In eight bytes, lowest first. That is shorter for a hash or a random number.
  void fixed(std::uint64_t value) {
    std::array<char, 8> bytes{};
    for (char& byte : bytes) byte = static_cast<char>(std::exchange(value, value >> 8));
    bytes_->append(bytes.data(), bytes.size());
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
  [[nodiscard]] std::uint64_t fixed();
  [[nodiscard]] std::string_view text();
  [[nodiscard]] detail::Value value(unsigned depth = 0);
  [[nodiscard]] bool done() const { return rest_.empty(); }

 private:
  std::size_t length();

  std::string_view rest_;
};

}  // namespace ringcheck::runtime

#pragma once

#include <zlib.h>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

// Reads a plain or gzipped file line by line. zlib's own `gzread` would not do, as it silently
// drops whatever follows the gzip data.

namespace ringcheck::audit {

/// What is wrong with the line that is being read. Whoever catches it adds the place.
class BadLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Its functions throw `BadLine` if the file cannot be read, or has gzip data that is damaged or is
/// followed by something else.
class LineReader {
 public:
  static constexpr std::size_t max_line_bytes = std::size_t{4} << 20U;

  explicit LineReader(const std::filesystem::path& path);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader();

  /// The next line, with its line break if it has one, and cut if it is over `max_line_bytes`.
  /// Empty at the end of the file. It is valid until the next call.
  [[nodiscard]] std::string_view next();

 private:
  void read_block();
  /// Adds to `buffer_` what comes next, which may be nothing. Returns false at the end of the file.
  bool fill();
  void unpack();

  std::ifstream file_;
  std::string raw_;  ///< Read from the file, and not yet in `buffer_`.
  bool packed_ = false;
  bool in_member_ = false;  ///< Gzip data is a series of members (RFC 1952).
  z_stream stream_{};
  std::string buffer_;
  std::size_t taken_ = 0;  ///< The bytes of `buffer_` that have been returned.
};

}  // namespace ringcheck::audit

#pragma once

#include <zlib.h>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

// Reads a file line by line through zlib, which unpacks gzip and passes anything else through.

namespace ringcheck::audit {

/// What is wrong with the line that is being read. Whoever catches it adds the place.
class BadLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Its functions throw `BadLine` if the file cannot be read or its gzip data is damaged.
class LineReader {
 public:
  static constexpr std::size_t max_line_bytes = std::size_t{4} << 20U;

  explicit LineReader(std::filesystem::path path);

  /// The next line, with its line break if it has one, and cut if it is over `max_line_bytes`.
  /// Empty at the end of the file. It is valid until the next call.
  [[nodiscard]] std::string_view next();

 private:
  bool fill();
  void refuse_trailing_data() const;

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::string buffer_;
  std::size_t taken_ = 0;  ///< The bytes of `buffer_` that have been returned.
};

}  // namespace ringcheck::audit

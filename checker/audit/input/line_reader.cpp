#include "checker/audit/input/line_reader.hpp"

#include <fmt/format.h>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

namespace ringcheck::audit {
namespace {

[[noreturn]] void throw_unreadable() {
  throw BadLine(fmt::format("cannot read it: {}; check the file and its permissions",
                            std::generic_category().message(errno)));
}

}  // namespace

LineReader::LineReader(std::filesystem::path path)
    : path_(std::move(path)), file_(::gzopen(path_.c_str(), "rbe"), ::gzclose) {
  if (!file_) throw_unreadable();
}

std::string_view LineReader::next() {
  std::size_t end = buffer_.find('\n', taken_);
  while (end == std::string::npos && buffer_.size() - taken_ <= max_line_bytes && fill()) {
    end = buffer_.find('\n');
  }
  const std::size_t start =
      std::exchange(taken_, end == std::string::npos ? buffer_.size() : end + 1);
  return std::string_view{buffer_}.substr(start, taken_ - start);
}

bool LineReader::fill() {
  constexpr unsigned block = 1U << 16U;
  buffer_.erase(0, std::exchange(taken_, 0));
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + block);
  const int count = ::gzread(file_.get(), &buffer_[kept], block);
  // A gzip stream that stops short shows only here, not in the count.
  int error = Z_OK;
  ::gzerror(file_.get(), &error);
  if (error == Z_MEM_ERROR) throw std::bad_alloc{};
  if (error == Z_ERRNO) throw_unreadable();
  if (error != Z_OK) throw BadLine("its gzip data is damaged or cut short; copy the file again");
  buffer_.resize(kept + static_cast<std::size_t>(count));
  if (count == 0 && ::gzdirect(file_.get()) == 0) refuse_trailing_data();
  return count > 0;
}

/// zlib ignores what follows the gzip data, such as a plain log that `cat` put there. Gzip data
/// ends with the size of its last member (RFC 1952), and text in that place reads as over 160 MB.
void LineReader::refuse_trailing_data() const {
  std::ifstream raw{path_, std::ios::binary};
  raw.seekg(-4, std::ios::end);
  std::int64_t size = 0;
  for (int byte = 0; byte < 4; ++byte) size += std::int64_t{raw.get()} << (8 * byte);
  if (size <= gztell(file_.get())) return;
  throw BadLine("something else follows its gzip data; join the parts with 'zcat -f'");
}

}  // namespace ringcheck::audit

#include "checker/audit/input/line_reader.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

namespace ringcheck::audit {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 16U;
constexpr std::string_view gzip_magic = "\x1F\x8B";
constexpr const char* damaged_gzip = "its gzip data is damaged or cut short; copy the file again";

[[noreturn]] void throw_unreadable() {
  throw BadLine(fmt::format("cannot read it: {}; check the file and its permissions",
                            std::generic_category().message(errno)));
}

}  // namespace

LineReader::LineReader(const std::filesystem::path& path) : file_(path, std::ios::binary) {
  read_block();
  packed_ = raw_.starts_with(gzip_magic);
  constexpr int gzip_only = 16;
  if (::inflateInit2(&stream_, MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc{};
}

LineReader::~LineReader() { ::inflateEnd(&stream_); }

std::string_view LineReader::next() {
  std::size_t end = buffer_.find('\n', taken_);
  while (end == std::string::npos && buffer_.size() - taken_ <= max_line_bytes && fill()) {
    end = buffer_.find('\n');
  }
  const std::size_t start =
      std::exchange(taken_, end == std::string::npos ? buffer_.size() : end + 1);
  return std::string_view{buffer_}.substr(start, taken_ - start);
}

void LineReader::read_block() {
  const std::size_t kept = raw_.size();
  raw_.resize(kept + block_bytes);
  file_.read(&raw_[kept], block_bytes);
  if (file_.fail() && !file_.eof()) throw_unreadable();
  raw_.resize(kept + static_cast<std::size_t>(file_.gcount()));
}

bool LineReader::fill() {
  buffer_.erase(0, std::exchange(taken_, 0));
  if (raw_.size() < gzip_magic.size()) read_block();
  if (raw_.empty() && !in_member_) return false;
  if (packed_) {
    unpack();
  } else {
    buffer_ += std::exchange(raw_, {});
  }
  return true;
}

void LineReader::unpack() {
  if (!in_member_) {
    // Some tools pad a file with zeros, which gzip skips too.
    if (raw_.starts_with('\0')) {
      raw_.erase(0, raw_.find_first_not_of('\0'));
      return;
    }
    if (!raw_.starts_with(gzip_magic)) {
      throw BadLine("something else follows its gzip data; join the parts with 'zcat -f'");
    }
    ::inflateReset(&stream_);
  }
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + block_bytes);
  stream_.next_in = reinterpret_cast<Bytef*>(raw_.data());
  stream_.avail_in = static_cast<uInt>(raw_.size());
  stream_.next_out = reinterpret_cast<Bytef*>(&buffer_[kept]);
  stream_.avail_out = block_bytes;
  const int result = ::inflate(&stream_, Z_NO_FLUSH);
  if (result == Z_MEM_ERROR) throw std::bad_alloc{};
  if (result != Z_OK && result != Z_STREAM_END) throw BadLine(damaged_gzip);
  in_member_ = result == Z_OK;
  raw_.erase(0, raw_.size() - stream_.avail_in);
  buffer_.resize(buffer_.size() - stream_.avail_out);
}

}  // namespace ringcheck::audit

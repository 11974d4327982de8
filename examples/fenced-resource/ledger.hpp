#pragma once

#include <sys/file.h>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

/// A resource that checks fences: a file of lines, each of which starts with its writer's fence.
/// With a database, the same check is `UPDATE ... SET fence = :fence WHERE fence <= :fence`.
class Ledger {
 public:
  explicit Ledger(std::filesystem::path path) : path_(std::move(path)) {}

  /// Refuses a holder that has been overtaken. The check and the write are one atomic step, or a
  /// holder could be paused between them.
  [[nodiscard]] bool append(std::uint64_t fence, const std::string& text) const {
    const auto close = [](std::FILE* it) { std::fclose(it); };
    const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path_.c_str(), "a+")};
    if (!file || ::flock(::fileno(file.get()), LOCK_EX) != 0) throw failure();

    std::uint64_t newest = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): checked below.
    while (std::fscanf(file.get(), "%" SCNu64 "%*[^\n]", &newest) == 1) {
    }
    if (std::feof(file.get()) == 0) {
      throw std::runtime_error(path_.string() + " has a line with no fence; remove that line");
    }
    // A crash can cut the last line inside its fence, which then reads too low.
    if (std::fseek(file.get(), -1, SEEK_END) == 0 && std::fgetc(file.get()) != '\n') {
      throw std::runtime_error(path_.string() + " ends in an unfinished line; remove that line");
    }
    if (fence < newest) return false;
    std::fseek(file.get(), 0, SEEK_END);  // C wants a seek between reading and writing.
    std::fprintf(file.get(), "%" PRIu64 " %s\n", fence, text.c_str());
    if (std::fflush(file.get()) != 0) throw failure();
    return true;
  }

 private:
  [[nodiscard]] std::runtime_error failure() const {
    return std::runtime_error("cannot write " + path_.string());
  }

  std::filesystem::path path_;
};

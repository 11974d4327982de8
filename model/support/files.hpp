#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>

#include "model/support/errors.hpp"

// Writing whole files. A file that exists is replaced by renaming a temporary file over it. It
// keeps its mode, and its owner and group where this process may set them.

namespace ringcheck {

/// For state that must outlast a power cut: afterwards the file is whole, either old or new.
///
/// Throws: `InputError` if it cannot be replaced, as a file that is itself a mount point cannot.
void write_atomically(const std::filesystem::path& path, std::string_view content);

/// Makes `folder` and those above it so that they outlast a power cut. Throws `std::system_error`.
void make_synced_folder(const std::filesystem::path& folder);

/// What a user is to do about a failed write: `usual`, unless the disk is full.
[[nodiscard]] std::string_view advice_for(std::error_code error, std::string_view usual);

/// For a report. It is not synced, and a file that cannot be replaced is overwritten in place.
/// A stream is added to.
///
/// Throws: `InputError`.
void write_output(const std::filesystem::path& path, std::string_view content);

/// Whether `path` is a device, a pipe, an open descriptor such as /dev/fd/3, or the file that
/// standard output or standard error is redirected to.
[[nodiscard]] bool is_stream(const std::filesystem::path& path);

/// Whether `write_output` can be expected to succeed, as far as that is known without writing.
[[nodiscard]] bool can_write_output(const std::filesystem::path& path);

}  // namespace ringcheck

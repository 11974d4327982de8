#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "impl/lock/formats/settings.hpp"

// The lines that a client and a member exchange, as docs/client-protocol.md gives them. The
// commands use two more, which are private:
//
//   job ADDRESS       The member keeps the connection's locks past their promise while a job may be
//                     running. Over TCP it gives the client's own end of the connection, and over a
//                     Unix socket it comes with the files of a `CgroupHandle`.
//   status ID FORMAT  report ID TEXT for each line, and then: status ID HEALTHY PROBLEM

namespace ringcheck::runtime {

inline constexpr std::uint64_t client_protocol_version = 1;
inline constexpr std::size_t max_line_bytes = 2048;
inline constexpr std::size_t max_value_bytes = 1024;
inline constexpr std::size_t max_host_bytes = 255;
inline constexpr Duration longest_keep = std::chrono::years{1};
/// The name of the Unix socket in a state folder.
inline constexpr const char* member_socket = "member.sock";

/// Chosen by the client, for one connection.
enum class RequestId : std::uint64_t {};

/// The other end does not keep to the protocol.
struct MalformedLine : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A line, split at its tabs. Field 0 is its word. Reading a number throws `MalformedLine`.
class Line {
 public:
  explicit Line(std::string_view text);

  [[nodiscard]] const std::string& word() const { return fields_.front(); }
  [[nodiscard]] std::size_t size() const { return fields_.size(); }
  /// Empty if there is no such field.
  [[nodiscard]] std::string text(std::size_t field) const;
  [[nodiscard]] std::uint64_t number(std::size_t field, std::uint64_t most = UINT64_MAX) const;
  [[nodiscard]] Duration time(std::size_t field, Duration most = 100 * longest_keep) const;
  /// Field 1 of each line that is about one request.
  [[nodiscard]] RequestId id() const { return RequestId{number(1, (1ULL << 53U) - 1)}; }

 private:
  std::vector<std::string> fields_;
};

[[nodiscard]] inline std::string field_of(std::string_view text) { return std::string{text}; }
[[nodiscard]] inline std::string field_of(std::uint64_t number) { return std::to_string(number); }
[[nodiscard]] inline std::string field_of(RequestId id) {
  return field_of(static_cast<std::uint64_t>(id));
}
/// It is rounded down, which errs on the safe side for a promise.
[[nodiscard]] inline std::string field_of(Duration time) {
  return std::to_string(std::chrono::floor<std::chrono::microseconds>(time).count());
}

/// Requires: no field has a tab or a line break in it.
template <class... Fields>
[[nodiscard]] std::string line_of(std::string word, const Fields&... fields) {
  ((word += '\t', word += field_of(fields)), ...);
  return word;
}

/// Why a claim cannot have this name or value. Empty if it can.
[[nodiscard]] std::string fault_of_claim(std::string_view name, std::string_view value);

}  // namespace ringcheck::runtime

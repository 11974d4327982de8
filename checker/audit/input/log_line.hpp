#pragma once

#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ringcheck/ids.hpp>

// One line of a log as a JSON object, with the checks on the types and ranges of its fields.

namespace ringcheck::audit {

/// A null counts as a field that is left out. The functions throw `BadLine`.
class LogLine {
 public:
  /// None if the text stops in the middle of the object and `may_be_cut`.
  /// Requires: `text` is not blank.
  [[nodiscard]] static std::optional<LogLine> parse(std::string_view text, bool may_be_cut);

  [[nodiscard]] std::uint64_t number(
      std::string_view name, std::uint64_t least = 0,
      std::uint64_t most = std::numeric_limits<std::uint64_t>::max()) const;
  [[nodiscard]] std::optional<std::uint64_t> number_if_any(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] std::string text_if_any(std::string_view name) const;
  /// False if it is left out.
  [[nodiscard]] bool truth(std::string_view name) const;
  /// The field "life".
  [[nodiscard]] Incarnation incarnation(Incarnation otherwise) const;
  [[nodiscard]] std::vector<Peer> founders(std::size_t nodes) const;
  /// As `log::body_text` would write it.
  [[nodiscard]] std::string body() const;
  /// 0 unless it is a positive number. The format leaves this field to the writer.
  [[nodiscard]] std::uint64_t time_us() const;

 private:
  explicit LogLine(nlohmann::json object) : object_(std::move(object)) {}
  [[nodiscard]] const nlohmann::json* find(std::string_view name) const;
  [[nodiscard]] const nlohmann::json& get(std::string_view name) const;

  nlohmann::json object_;
};

}  // namespace ringcheck::audit

#pragma once

#include <chrono>
#include <compare>
#include <memory>
#include <vector>

// The step in which time passes.

namespace ringcheck {

using Nanoseconds = std::chrono::nanoseconds;

struct Wait {
  Nanoseconds length{};                ///< In true time.
  std::vector<Nanoseconds> counted{};  ///< By node: what its clock counts meanwhile.
  auto operator<=>(const Wait&) const = default;
};

/// Keeps the steps of models without time cheap to copy.
class SharedWait {
 public:
  SharedWait() = default;
  SharedWait(Wait wait) : wait_(std::make_shared<const Wait>(std::move(wait))) {}

  /// Null in the step that only says that time can pass, and in steps of other kinds.
  [[nodiscard]] const Wait* get() const { return wait_.get(); }
  std::strong_ordering operator<=>(const SharedWait& other) const {
    return wait_ && other.wait_ ? *wait_ <=> *other.wait_ : bool{wait_} <=> bool{other.wait_};
  }
  bool operator==(const SharedWait& other) const { return std::is_eq(*this <=> other); }

 private:
  std::shared_ptr<const Wait> wait_;
};

}  // namespace ringcheck

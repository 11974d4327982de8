#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "model/semantics/clocks.hpp"

// The symbolic times that the zone search puts into nodes and messages. A variable stands for a
// moment of true time, and a time is made of what clocks read at such moments.

namespace ringcheck::timed {

using detail::TimeKind;

/// The `index`th variable of a node's state or of a message.
struct Variable {
  /// The owner of a node's variables is its id. Messages' owners begin here.
  static constexpr std::uint8_t message = max_nodes;
  static constexpr std::uint8_t present = 255;

  std::uint8_t owner = present;
  std::uint8_t index = 0;

  /// Of its owner among a state's parts, given that of the first message that is meant.
  [[nodiscard]] std::size_t place(std::size_t first_message) const {
    return owner < message ? owner : first_message + owner - message;
  }
  auto operator<=>(const Variable&) const = default;
};

/// What a clock reads at a moment.
struct Reading {
  Variable moment;
  ClockId clock;
  bool past = true;  ///< The moment is known not to be after the present.
  auto operator<=>(const Reading&) const = default;
};

/// `plus - minus + offset`
struct Term {
  std::optional<Reading> plus{};
  std::optional<Reading> minus{};
  std::int64_t offset = 0;
  std::int64_t stored_offset = 0;  ///< What `offset` was before the running handler.
  auto operator<=>(const Term&) const = default;
};

/// Defines a new variable: the moment at which its clock reads `shift` more than at `moment`.
struct Source {
  Variable moment;
  std::int64_t shift = 0;
  auto operator<=>(const Source&) const = default;
};

/// Gives each term one word, so that equal symbolic states compare equal.
class Terms {
 public:
  /// That of a constant is the constant.
  [[nodiscard]] std::int64_t word_for(const Term& term);
  [[nodiscard]] Term operator[](std::int64_t word) const {
    if (word < first_symbolic_word) return {.offset = word};
    return terms_[static_cast<std::size_t>(word - first_symbolic_word)];
  }
  /// The word with new variables of `owner`, whose definitions it appends to `sources`.
  [[nodiscard]] std::int64_t renamed(TimeKind kind, std::int64_t word, std::uint8_t owner,
                                     std::vector<Source>& sources);

 private:
  std::vector<Term> terms_;
  std::map<Term, std::int64_t> words_;
};

using Rewrite = std::function<std::int64_t(TimeKind, std::int64_t word)>;

// A copy with each time rewritten, in the order in which `operator<=>` comes to them. These throw
// `NoProof` if that does not compare the times themselves.
[[nodiscard]] Process rewritten(Process process, const Rewrite& rewrite);
[[nodiscard]] Envelope rewritten(Envelope envelope, const Rewrite& rewrite);

}  // namespace ringcheck::timed

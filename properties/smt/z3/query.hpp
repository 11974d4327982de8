#pragma once

#include <z3++.h>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <ringcheck/detail/assert.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "model/support/giving_up.hpp"

// A thin layer over Z3: queries in linear real arithmetic, a solver with a counted limit on its
// work, and the SMT-LIB files that `--emit-smt` writes.

namespace ringcheck::smt {

/// One question in linear real arithmetic, with the comments that a reader of its text needs.
class Query {
 public:
  Query(z3::context& context, std::string title) : context_(&context), title_(std::move(title)) {}

  [[nodiscard]] z3::expr variable(const std::string& name, std::string meaning);
  [[nodiscard]] z3::expr number(std::int64_t value) const { return context_->real_val(value); }
  // Unlike the operators of SMT-LIB, these two take fewer than two terms too.
  [[nodiscard]] z3::expr sum(const std::vector<z3::expr>& terms) const;
  [[nodiscard]] z3::expr any_of(const std::vector<z3::expr>& conditions) const;

  /// Says what the next conditions mean. `comment` is a literal.
  void explain(std::string_view comment) { parts_.push_back({comment, {}}); }
  /// Requires: `explain` has been called.
  void require(const z3::expr& condition) {
    RINGCHECK_ASSERT(!parts_.empty());
    parts_.back().conditions.push_back(condition);
  }

  void assert_in(z3::solver& solver) const;
  /// As SMT-LIB commands, from `set-logic` to `check-sat`.
  [[nodiscard]] std::string text(z3::check_result status) const;

 private:
  struct Part {
    std::string_view comment;
    std::vector<z3::expr> conditions;
  };

  z3::context* context_;
  std::string title_;
  std::vector<std::pair<z3::expr, std::string>> variables_;
  std::vector<Part> parts_;
};

struct Answer {
  z3::check_result status = z3::unknown;
  std::optional<z3::model> model{};  ///< Set if the status is `sat`.

  [[nodiscard]] bool is_true(const z3::expr& condition) const;
  /// The values of `terms`, all multiplied by the least number that makes them whole. Nothing if
  /// that takes numbers too large to read or to add safely.
  [[nodiscard]] std::optional<std::vector<std::int64_t>> whole_numbers(
      const std::vector<z3::expr>& terms) const;
};

/// Z3, with a limit on the work for each query that does not depend on the machine.
class Solver {
 public:
  /// `most_work` is in Z3's own units, of which it spends about ten million a second.
  explicit Solver(const Cutoff& cutoff, unsigned most_work = 100'000'000);

  [[nodiscard]] Query query(std::string title) { return {context_, std::move(title)}; }
  /// Throws `Stopped`.
  [[nodiscard]] Answer solve(const Query& query);

 private:
  Cutoff cutoff_;
  z3::context context_;
  z3::solver solver_;
};

/// The queries of one check, as one SMT-LIB file in which all have the same answer.
class Script {
 public:
  /// One that keeps and writes nothing.
  Script() = default;
  /// Likewise if there is no folder. `preface` is the opening comment.
  Script(const std::optional<std::filesystem::path>& folder, std::string_view protocol,
         std::string_view check, std::string_view preface);

  /// A check ends at a query whose status differs from the others'. That one replaces them.
  void add(const Query& query, z3::check_result status);
  /// Writes the file, unless it has no query. Throws `InputError`.
  void write() const;

 private:
  std::optional<std::filesystem::path> path_;
  z3::check_result status_{};
  std::string heading_;
  std::string body_;
};

}  // namespace ringcheck::smt

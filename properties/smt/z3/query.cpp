#include "properties/smt/z3/query.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <chrono>
#include <numeric>
#include <system_error>
#include <utility>

#include "model/support/files.hpp"

namespace ringcheck::smt {
namespace {

z3::expr_vector z3_vector(z3::context& context, const std::vector<z3::expr>& terms) {
  z3::expr_vector all{context};
  for (const z3::expr& term : terms) all.push_back(term);
  return all;
}

/// Percent-encodes the bytes of a user's text that `harmless` refuses.
std::string encoded(std::string_view text, bool (*harmless)(char)) {
  std::string result;
  for (const char byte : text) {
    result += harmless(byte) ? std::string{byte}
                             : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return result;
}

std::string as_comment(std::string_view text) {
  return encoded(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

std::string as_file_name(std::string_view text) {
  return encoded(text, [](char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '-' || byte == '_';
  });
}

std::string_view status_name(z3::check_result status) {
  if (status == z3::unknown) return "unknown";
  return status == z3::sat ? "sat" : "unsat";
}

}  // namespace

z3::expr Query::variable(const std::string& name, std::string meaning) {
  return variables_.emplace_back(context_->real_const(name.c_str()), std::move(meaning)).first;
}

z3::expr Query::sum(const std::vector<z3::expr>& terms) const {
  if (terms.empty()) return number(0);
  return terms.size() == 1 ? terms.front() : z3::sum(z3_vector(*context_, terms));
}

z3::expr Query::any_of(const std::vector<z3::expr>& conditions) const {
  if (conditions.empty()) return context_->bool_val(false);
  return conditions.size() == 1 ? conditions.front() : z3::mk_or(z3_vector(*context_, conditions));
}

void Query::assert_in(z3::solver& solver) const {
  for (const Part& part : parts_) {
    for (const z3::expr& condition : part.conditions) solver.add(condition);
  }
}

std::string Query::text(z3::check_result status) const {
  std::string text =
      fmt::format("; {}\n(set-logic QF_LRA)\n(set-info :status {})\n", title_, status_name(status));
  for (const auto& [symbol, meaning] : variables_) {
    text += fmt::format("(declare-const {} Real) ; {}\n", symbol.decl().name().str(),
                        as_comment(meaning));
  }
  for (const Part& part : parts_) {
    if (!part.conditions.empty()) text += fmt::format("; {}\n", part.comment);
    for (const z3::expr& condition : part.conditions) {
      text += fmt::format("(assert {})\n", condition.to_string());
    }
  }
  return text + "(check-sat)\n";
}

bool Answer::is_true(const z3::expr& condition) const {
  return model.value().eval(condition, true).is_true();
}

std::optional<std::vector<std::int64_t>> Answer::whole_numbers(
    const std::vector<z3::expr>& terms) const {
  constexpr std::int64_t largest = std::int64_t{1} << 30;
  std::vector<std::pair<std::int64_t, std::int64_t>> fractions;
  std::int64_t common = 1;
  for (const z3::expr& term : terms) {
    const z3::expr value = model.value().eval(term, true);
    auto& [over, under] = fractions.emplace_back();
    if (!value.numerator().is_numeral_i64(over) || !value.denominator().is_numeral_i64(under) ||
        over < -largest || over > largest || under > largest) {
      return std::nullopt;
    }
    common = std::lcm(common, under);
    if (common > largest) return std::nullopt;
  }
  std::vector<std::int64_t> numbers;
  numbers.reserve(fractions.size());
  for (const auto& [over, under] : fractions) numbers.push_back(over * (common / under));
  return numbers;
}

Solver::Solver(const Cutoff& cutoff, unsigned most_work)
    : cutoff_(cutoff), solver_(context_, z3::solver::simple{}) {
  z3::params settings{context_};
  settings.set("rlimit", most_work);
  // Left on, Z3 would take Ctrl-C away from the program during each query.
  settings.set("ctrl_c", false);
  // Tracking which conditions matter costs these small queries more than it saves.
  settings.set("relevancy", 0U);
  solver_.set(settings);
}

Answer Solver::solve(const Query& query) {
  stop_if_reached(cutoff_);
  if (cutoff_.deadline) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(*cutoff_.deadline - Cutoff::Clock::now());
    solver_.set("timeout",
                static_cast<unsigned>(std::clamp<std::int64_t>(left.count(), 1, INT32_MAX)));
  }
  solver_.push();
  query.assert_in(solver_);
  Answer answer{solver_.check()};
  if (answer.status == z3::sat) answer.model = solver_.get_model();
  solver_.pop();
  if (answer.status == z3::unknown) stop_if_reached(cutoff_);
  return answer;
}

Script::Script(const std::optional<std::filesystem::path>& folder, std::string_view protocol,
               std::string_view check, std::string_view preface)
    : heading_(fmt::format("; ringcheck: {} of the protocol {}\n;\n{}\n", check,
                           as_comment(protocol), preface)) {
  if (!folder) return;
  path_ = *folder / fmt::format("{}.{}.smt2", as_file_name(protocol), check);
  // If this check comes to no query, an earlier run's proof must not pass for its own.
  std::error_code ignored;
  std::filesystem::remove(*path_, ignored);
}

void Script::add(const Query& query, z3::check_result status) {
  if (!path_) return;
  if (std::exchange(status_, status) != status) body_.clear();
  // Unlike push and pop, reset needs no option of any solver.
  if (!body_.empty()) body_ += "(reset)\n\n";
  body_ += query.text(status);
}

void Script::write() const {
  if (body_.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(path_.value().parent_path(), error);
  if (error) {
    throw InputError(fmt::format("{}: cannot make this folder ({}); name another for the queries",
                                 path_->parent_path().string(), error.message()));
  }
  write_output(*path_, heading_ + body_);
}

}  // namespace ringcheck::smt
